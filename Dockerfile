FROM mambaorg/micromamba:2 AS micromamba

FROM golang:1.27-bookworm AS build
RUN apt-get update \
 && apt-get install -y --no-install-recommends libzstd-dev liblz4-dev libsnappy-dev zlib1g-dev \
 && rm -rf /var/lib/apt/lists/*
COPY --from=micromamba /bin/micromamba /usr/local/bin/
WORKDIR /src
COPY . .
ARG VERSION=unknown
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    make dist VERSION="$VERSION"

# `--build-context dist=dist` replaces this stage with a release that is already built.
FROM scratch AS dist
COPY --from=build /src/dist/ /

FROM scratch
LABEL org.opencontainers.image.title="Varo" \
      org.opencontainers.image.description="A multi-model database that speaks SurrealQL" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=dist /image/ /
COPY --from=dist --chown=65532:65532 /empty/ /data/
# The store is a folder of the volume, whose top may hold files of the filesystem's own.
ENV PATH=/usr/local/bin SURREAL_BIND=0.0.0.0:8000 SURREAL_PATH=rocksdb:///data/store
USER 65532:65532
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=10m CMD ["varo", "is-ready"]
ENTRYPOINT ["varo"]
CMD ["start"]
