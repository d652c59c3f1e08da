# goreleaser release --snapshot --clean builds the archives in dist/, and publishes nothing.
version: 2
project_name: upkeep

builds:
  - main: ./cmd/upkeep
    env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    files: [README.md, docs]

release:
  github: {owner: upkeep-sh, name: upkeep}
  draft: true

checksum:
  name_template: checksums.txt
