add_executable(mig-order mig_order.c)
target_link_libraries(mig-order PRIVATE allot-core)
