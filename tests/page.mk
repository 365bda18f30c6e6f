# Lints the HTML report's scripts, and checks their types.

.PHONY: lint-page
lint: lint-page

# Only Debian's own Node.js looks there by itself.
lint-page: export NODE_PATH := /usr/share/nodejs
lint-page:
	@eslint --format unix --max-warnings 0 cli/report/page
	@tsc --project cli/report/page
