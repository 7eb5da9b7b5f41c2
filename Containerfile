# `make image` makes the same image with no container engine, and takes its settings from here.
FROM debian:12 AS build
WORKDIR /allot
COPY . .
RUN scripts/install-packages package && make image-root

FROM scratch
COPY --from=build /allot/build/image-root /
LABEL org.opencontainers.image.title=allot org.opencontainers.image.licenses=Apache-2.0
ENV PATH=/usr/bin
USER 65532:65532
ENTRYPOINT ["allot"]
