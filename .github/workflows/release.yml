name: Release

# Started by hand, not by a tag: a tag must not exist before its action.yml names the image's digest.
on:
  workflow_dispatch:
    inputs:
      version:
        description: The version to release, such as v1.2.3 or v1.2.3-rc.1
        required: true

permissions:
  contents: read

concurrency: release

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  release:
    needs: ci
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: write
      packages: write
    env:
      VERSION: ${{ inputs.version }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - name: Refuse a version that exists
        run: |
          if git show-ref --verify --quiet "refs/tags/$VERSION"; then
            echo "::error::That version is already tagged."
            exit 1
          fi
      - uses: actions/setup-go@v7
        with:
          go-version: "1.26"
          check-latest: true
          cache: false
      - name: Build the archives
        run: .ci/release "$VERSION"

      - name: Push the image
        env:
          TOKEN: ${{ github.token }}
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq -y qemu-user-static
          name=ghcr.io/${GITHUB_REPOSITORY,,}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker buildx create --use
          docker buildx build --push --platform linux/amd64,linux/arm64 --tag "$name:$VERSION" \
            --build-arg VERSION --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --metadata-file "$RUNNER_TEMP/image.json" .
          docker logout ghcr.io
          digest=$(jq -er '."containerimage.digest"' "$RUNNER_TEMP/image.json")
          echo "IMAGE=$name@$digest" >>"$GITHUB_ENV"
      - name: Pull and run the image as a stranger would
        run: docker run --rm --network none "$IMAGE" demo

      - name: Tag a commit that points at the image
        run: |
          .ci/pin-image "$IMAGE"
          git switch --detach
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit -m "Release $VERSION" action.yml
          git tag "$VERSION"
          tags=("refs/tags/$VERSION")
          major=${VERSION%%.*}
          newest=$(git tag --list "$major.*" | sed '/-/d' | sort -V | tail -n 1)
          if [[ $newest == "$VERSION" ]]; then
            tags+=("+HEAD:refs/tags/$major")
          fi
          git push --atomic origin "${tags[@]}"
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$VERSION" dist/* --verify-tag --generate-notes --prerelease=${{ contains(inputs.version, '-') }}
