# Publish the course on GitHub Pages. docs/website.md says how to switch that on.
name: Website

on:
  workflow_dispatch:

permissions:
  contents: read

concurrency: website

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      # The lessons run under bubblewrap, which needs them, and Ubuntu forbids them.
      - name: Allow user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      # The course is tested on Debian. Lesson 09 uses the compilers and the screen, and 11 PyTorch.
      - name: Run the lessons and build the pages
        run: |
          docker run --rm --privileged --init --shm-size=1g \
            --volume "$PWD:/labkit" --workdir /labkit debian:12 bash -ec '
              apt-get update
              apt-get install --yes --no-install-recommends bubblewrap ca-certificates chromium \
                cmake fonts-dejavu-core g++ make openssh-client procps python3-venv \
                x11-utils xauth xvfb
              make torch ARGS="--extra-index-url https://download.pytorch.org/whl/cpu"
              make site'

      - uses: actions/upload-pages-artifact@v3
        with:
          path: build/site

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
