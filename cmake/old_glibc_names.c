/* Stands in for libdl and libpthread while the limiter is linked, and is never loaded.
 *
 * By 2.34 glibc had moved these functions into libc, under new versions that an older one lacks.
 * Found here first, they are asked for with no version, which any glibc satisfies from whichever
 * library has them. Naming their old versions would not do: before 2.30 the loader gives up when
 * libc, where the linker saw them, does not have them. */
#define NAME(function)                                                                             \
    void function(void);                                                                           \
    void function(void)                                                                            \
    {                                                                                              \
    }

NAME(dlerror)
NAME(dlopen)
NAME(dlvsym)
NAME(pthread_create)
NAME(pthread_detach)
NAME(pthread_mutex_consistent)
NAME(pthread_mutexattr_destroy)
NAME(pthread_mutexattr_init)
NAME(pthread_mutexattr_setpshared)
NAME(pthread_mutexattr_setrobust)
NAME(pthread_once)
NAME(pthread_setname_np)
NAME(pthread_sigmask)
