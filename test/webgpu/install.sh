#!/usr/bin/env bash
# Installs the webgpu package (Dawn) in the folder that RESHEAP_WEBGPU names. Without a GPU, point VK_ICD_FILENAMES at
# Chromium's vk_swiftshader_icd.json.
set -euo pipefail
npm install --prefix "${RESHEAP_WEBGPU:?}" --no-audit --no-fund --ignore-scripts webgpu@0.6.2
