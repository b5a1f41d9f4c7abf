# From the top of a clean source tree:
#   docker build -f examples/orchestrator/Dockerfile -t trivet-orchestrator .
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends \
    autoconf automake gcc libc6-dev libcsv-dev libevent-dev libhwloc-dev libjansson-dev \
    libprotobuf-c-dev libtool libutf8proc-dev libxxhash-dev libyaml-dev libzip-dev make \
    opencl-c-headers pkg-config protobuf-c-compiler
COPY . /source
WORKDIR /build
RUN /source/configure --disable-static --without-curl && make -j"$(nproc)" install && \
    cc -O2 /source/examples/orchestrator/*.c -o /usr/local/bin/orchestrator \
    $(pkg-config --cflags --libs trivet jansson libevent)

FROM debian:12-slim
RUN apt-get update && apt-get install -y --no-install-recommends \
    libevent-2.1-7 libhwloc15 libjansson4 libprotobuf-c1 libutf8proc2 libxxhash0 \
    libcsv3 libyaml-0-2 libzip4 ocl-icd-libopencl1 && \
    rm -rf /var/lib/apt/lists/*
COPY --from=build /usr/local /usr/local
# NVIDIA's container runtime brings in its OpenCL driver, which this file names to the loader.
RUN ldconfig && mkdir -p /etc/OpenCL/vendors && \
    echo libnvidia-opencl.so.1 >/etc/OpenCL/vendors/nvidia.icd
ENV NVIDIA_DRIVER_CAPABILITIES=compute XDG_CACHE_HOME=/tmp
USER 65534:65534
EXPOSE 8462
# The container's own loopback cannot be reached. Publish the port with -p 127.0.0.1:8462:8462.
ENTRYPOINT ["orchestrator", "--address=0.0.0.0"]
