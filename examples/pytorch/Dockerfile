# docker build --target cuda --tag registry.example/spirals:1 examples/pytorch
# Neither image contains Node or anything of Tunelet.
ARG DEBIAN_IMAGE=debian:bookworm-slim
ARG PYTORCH_IMAGE=pytorch/pytorch:2.7.1-cuda12.8-cudnn9-runtime

FROM ${DEBIAN_IMAGE} AS cpu
RUN apt-get update && apt-get install --yes --no-install-recommends python3-torch && rm -rf /var/lib/apt/lists/*
WORKDIR /work
COPY train.py .
USER 1000:1000

FROM ${PYTORCH_IMAGE} AS cuda
WORKDIR /work
COPY train.py .
# PyTorch looks up the user's name for its cache folder, and this user has no entry in /etc/passwd.
ENV USER=trainer
USER 1000:1000
