# What the stand-in images take from Debian. The programs are added afterwards.
ARG DEBIAN_IMAGE

FROM ${DEBIAN_IMAGE} AS npm-links
RUN mkdir /usr/local/lib/node_modules \
  && for name in npm npx; do ln -s ../lib/node_modules/npm/bin/$name-cli.js /usr/local/bin/$name; done

FROM ${DEBIAN_IMAGE} AS iptables
RUN apt-get update && apt-get install --yes --no-install-recommends iptables && rm -rf /var/lib/apt/lists/*

# Stands in for kindest/node.
FROM iptables AS kubernetes-node
RUN apt-get update && apt-get install --yes --no-install-recommends \
  containerd containernetworking-plugins fuse3 iproute2 mount procps runc systemd systemd-sysv \
  && rm -rf /var/lib/apt/lists/*
COPY boot /usr/local/bin/
COPY kubelet.service /etc/systemd/system/
COPY containerd.toml /etc/containerd/config.toml
# The masked units, and the lines that are cut, would act on the whole machine's kernel or console.
RUN systemctl mask systemd-binfmt.service proc-sys-fs-binfmt_misc.automount systemd-sysctl.service \
  systemd-modules-load.service systemd-journald-audit.socket systemd-random-seed.service systemd-pstore.service \
  getty.target console-getty.service apt-daily.timer apt-daily-upgrade.timer fstrim.timer e2scrub_all.timer \
  && sed --in-place '/^OOMScoreAdjust/d; /^Limit/d; /modprobe/d' /lib/systemd/system/containerd.service \
  && systemctl enable containerd kubelet
ENV container=docker
STOPSIGNAL SIGRTMIN+3
ENTRYPOINT ["/usr/local/bin/boot"]
