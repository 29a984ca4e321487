#!/usr/bin/env bash
# Installs what `npm run test:runtimes` needs, on Debian. Bun, Deno and Jest go to $RESHEAP_TOOLS, or to build/runtimes.
set -euo pipefail
cd "$(dirname "$0")/../.."

npm install --prefix "${RESHEAP_TOOLS:-build/runtimes}" --no-audit --no-fund --no-package-lock \
  bun@1.5 deno@2.9 jest@30 jest-environment-jsdom@30 &
scripts/install-debian.sh bubblewrap webkit2gtk-driver xvfb xauth dbus-x11
wait $!
