# The Fashion-MNIST trainable, for the CPU (--target cpu) or for NVIDIA GPUs (--target cuda), on x86-64.
# The context is the repository's root, after `npm run build`.
ARG NODE_IMAGE=node:24-bookworm-slim
ARG MICROMAMBA_IMAGE=mambaorg/micromamba:2

FROM ${MICROMAMBA_IMAGE} AS micromamba

FROM ${NODE_IMAGE} AS tools
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates g++ \
  && cd /tmp && apt-get download dataset-fashion-mnist && dpkg-deb --extract dataset-fashion-mnist_*.deb /data
COPY --from=micromamba /bin/micromamba /usr/local/bin/

# The binding's own installer would fetch TensorFlow 2.9, which predates current GPUs. So it is compiled here, once:
# conda-forge's CPU and CUDA builds of one release have the same interface.
FROM tools AS build
WORKDIR /app
RUN micromamba create --yes --quiet --prefix /opt/tensorflow --channel conda-forge 'libtensorflow=2.18.0=cpu*' \
  && echo '{"type": "module"}' >package.json \
  && npm install --ignore-scripts --no-audit --no-fund @tensorflow/tfjs-node-gpu@4.22.0 \
  && find node_modules -name '*.map' -delete \
  && cd node_modules/@tensorflow/tfjs-node-gpu && mkdir -p lib/napi-v8 && ln -s /opt/tensorflow deps \
  && g++ -O2 -shared -fPIC -DNAPI_VERSION=8 -DNODE_GYP_MODULE_NAME=tfjs_binding -o lib/napi-v8/tfjs_binding.node \
    -I/usr/local/include/node -I/opt/tensorflow/include binding/*.cc \
    -L/opt/tensorflow/lib -Wl,-rpath,/opt/tensorflow/lib -ltensorflow \
  && strip /opt/tensorflow/lib/libtensorflow.so.2.18.0 \
  && micromamba clean --all --yes --quiet && npm cache clean --force

FROM ${NODE_IMAGE} AS runtime
# The data set's licence is included, in /usr/share/doc.
COPY --from=tools /data/usr/share /usr/share
COPY --from=build /app /app
# Node searches upwards, so sources from `tunelet submit --code` find these packages too.
RUN ln -s /app/node_modules /node_modules
WORKDIR /app/example
# A numeric user, so that the kubelet can check runAsNonRoot.
USER 1000:1000

FROM runtime AS cpu
COPY --from=build /opt/tensorflow/lib /opt/tensorflow/lib
COPY package.json /app/node_modules/tunelet/
COPY dist/tfjs.js /app/node_modules/tunelet/dist/
COPY dist/sbom/tunelet-tfjs.cdx.json /app/sbom.cdx.json
COPY examples/fashion-mnist/*.ts ./

# After `cpu`, because Docker's classic builder builds every stage before the target.
FROM tools AS cuda-library
COPY examples/fashion-mnist/cuda-packages.txt /tmp/
# The build machine does not need a GPU. A missing file fails the build here, and not a trial later.
RUN CONDA_OVERRIDE_CUDA=12.6 micromamba create --yes --quiet --prefix /opt/tensorflow --channel conda-forge \
    --file /tmp/cuda-packages.txt \
  && cd /opt/tensorflow && ls bin/ptxas nvvm/libdevice/libdevice.10.bc \
  && cd lib && ls libcudart.so.12 libcublas.so.12 libcublasLt.so.12 libcudnn.so.9 libcufft.so.11 libcusolver.so.11 libcusparse.so.12

FROM runtime AS cuda
# GKE mounts the driver in /usr/local/nvidia. TensorFlow opens the CUDA libraries by name.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility LD_LIBRARY_PATH=/usr/local/nvidia/lib64:/opt/tensorflow/lib
# This image never falls back to the CPU, also when its GPU comes from a resource claim.
ENV TUNELET_GPUS=1
COPY --from=cuda-library /opt/tensorflow /opt/tensorflow
COPY package.json /app/node_modules/tunelet/
COPY dist/tfjs.js /app/node_modules/tunelet/dist/
COPY dist/sbom/tunelet-tfjs.cdx.json /app/sbom.cdx.json
COPY examples/fashion-mnist/*.ts ./

# The default target.
FROM cpu
