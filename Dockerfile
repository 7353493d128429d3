# The operator and the sidecar. Run `npm run build` first; `npm run images` does both.
ARG DEBIAN_IMAGE=debian:bookworm-slim
ARG NODE_IMAGE=node:24-bookworm-slim

FROM ${DEBIAN_IMAGE} AS launcher
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev
COPY trial-runner/launcher /source
# Static, because it runs in the user's image, which may have any C library or none.
RUN gcc -static -O2 -s -o /launcher /source/*.c

FROM ${NODE_IMAGE} AS runtime
LABEL org.opencontainers.image.licenses=Apache-2.0
ENV NODE_ENV=production
# Without it Node would parse each bundle twice, first as CommonJS.
RUN mkdir /app && echo '{"type": "module"}' >/app/package.json
COPY dist/THIRD-PARTY-LICENSES.txt /app/
# A number, so that kubelet can check runAsNonRoot.
USER 65532:65532

FROM runtime AS operator
ENTRYPOINT ["node", "/app/operator.js"]
COPY dist/sbom/tunelet-operator.cdx.json /app/sbom.cdx.json
COPY dist/operator.js dist/search-thread.js /app/

FROM runtime AS sidecar
ENTRYPOINT ["node", "/app/sidecar.js"]
COPY --from=launcher /launcher /app/launcher
COPY dist/sbom/tunelet-sidecar.cdx.json /app/sbom.cdx.json
COPY dist/hosts /app/hosts
COPY dist/sidecar.js /app/
