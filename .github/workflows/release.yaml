name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  test:
    uses: ./.github/workflows/ci.yaml

  release:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - name: Check the tag against the package's version
        run: |
          test "$GITHUB_REF_NAME" = "v$(node --print 'require("./package.json").version')"
          echo "REGISTRY=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >>"$GITHUB_ENV"
      - name: Log in to the registry
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
      - name: Make room for the CUDA image
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - uses: docker/setup-qemu-action@v3
        with: { platforms: arm64 }
      - uses: docker/setup-buildx-action@v3
      - run: npm run images -- --registry "$REGISTRY" --platform linux/amd64,linux/arm64 --push
      - name: Package the chart, with that registry as its default, the npm package and the wheel
        run: |
          mkdir "$RUNNER_TEMP/chart" "$RUNNER_TEMP/package"
          sed --in-place "s|^  registry: ''|  registry: $REGISTRY|" charts/tunelet/values.yaml
          helm lint --strict charts/tunelet
          helm package charts/tunelet --destination "$RUNNER_TEMP/chart"
          npm pack --pack-destination "$RUNNER_TEMP/package"
          python3 -m pip wheel --no-deps . --wheel-dir "$RUNNER_TEMP/package"
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          helm push "$RUNNER_TEMP"/chart/*.tgz "oci://$REGISTRY/charts"
          # Helm and npm give their archives the same name.
          cp "$RUNNER_TEMP"/chart/*.tgz "$RUNNER_TEMP/package/tunelet-chart-${GITHUB_REF_NAME#v}.tgz"
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes \
            "$RUNNER_TEMP"/package/* schema/experiment.schema.json dist/sbom/*.cdx.json
