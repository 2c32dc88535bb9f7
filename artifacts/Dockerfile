# Build from the repository's root: docker build -f artifacts/Dockerfile --build-arg VERSION=v0.1.0 .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION
RUN GOARCH=$TARGETARCH make bin/claimcheck VERSION=$VERSION

FROM scratch
COPY --from=build /src/bin/claimcheck /claimcheck
USER 65532:65532
ENTRYPOINT ["/claimcheck"]
