# Cross-compiles, so that no compiler runs under emulation. Only BuildKit sets BUILDPLATFORM and TARGETARCH.
FROM --platform=${BUILDPLATFORM:-linux} golang:1.26-bookworm AS build
WORKDIR /src
COPY . .
ARG TARGETARCH
ARG VERSION
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w ${VERSION:+-X diffproof/internal/cli.version=$VERSION}" -o /diffproof . \
 && .ci/notices >/NOTICES

FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /diffproof /usr/local/bin/diffproof
COPY --from=build /src/LICENSE /NOTICES /usr/share/doc/diffproof/
# No USER: a container action needs root to write to the runner's mounts.
# No shell: sh drops variables with a hyphen in their name, as most inputs have.
ENTRYPOINT ["diffproof"]
CMD ["action"]
