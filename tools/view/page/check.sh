#!/usr/bin/env bash
# Installs what checks the page's script, and checks its types, its lints and its format. Needs Node.js 20.
set -euo pipefail
cd "$(dirname "$0")"
npm install --no-audit --no-fund --ignore-scripts --loglevel=error
npx --no-install tsc --checkJs --noEmit --strict
npx --no-install eslint .
npx --no-install prettier --check --log-level=warn ./*.js ./*.mjs page.css
