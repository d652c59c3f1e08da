# docker build --build-arg VERSION=v1.0.0 -t registry.example.com/upkeep:1.0.0 .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags="-s -w -X main.release=$VERSION" -o /out/upkeep ./cmd/upkeep

# It has certificate authorities, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/upkeep /usr/local/bin/upkeep
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/upkeep"]
