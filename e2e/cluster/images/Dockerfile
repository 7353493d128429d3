# Images that only the tests use. None holds anything of Tunelet, like a user's own.
ARG DEBIAN_IMAGE=debian:bookworm-slim
ARG NODE_IMAGE=node:24-bookworm-slim
ARG PROMETHEUS_IMAGE=prom/prometheus:v3.5.0

FROM ${NODE_IMAGE} AS node
USER 1000:1000

FROM ${DEBIAN_IMAGE} AS apt
RUN apt-get update

# Has no Node.
FROM apt AS python
RUN apt-get install --yes --no-install-recommends python3
USER 1000:1000

# Has no shell and no C library, only /awk.
FROM apt AS busybox
RUN apt-get install --yes --no-install-recommends busybox-static

FROM scratch AS bare
COPY --from=busybox /bin/busybox /awk
USER 1000:1000

FROM ${PROMETHEUS_IMAGE} AS prometheus
USER 65534:65534
