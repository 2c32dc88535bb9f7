# Build from the repository's root: docker build -f plugins/velero/Dockerfile .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY . .
ARG TARGETARCH
RUN GOARCH=$TARGETARCH make bin/velero-plugin-claimcheck

FROM scratch
COPY --from=build /src/bin/velero-plugin-claimcheck /velero-plugin-claimcheck
USER 65532:65532
ENTRYPOINT ["/velero-plugin-claimcheck", "install", "/target"]
