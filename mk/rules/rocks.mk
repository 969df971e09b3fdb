# Packs the five source rocks from what is committed at GIT_URL. Beside each goes its rockspec with
# that URL filled in, for `luarocks install`.

GIT_URL ?= file://$(CURDIR)
ROCKS_DIR ?= build/rocks
ROCKSPECS := $(wildcard rockspec/*.rockspec rockspec/addons/*.rockspec)
rocks_DEBS += luarocks git zip

.PHONY: rocks
rocks:
	@mkdir -p "$(ROCKS_DIR)"
	@for rockspec in $(ROCKSPECS); do \
	  sed 's|"git+file://\."|"git+$(GIT_URL)"|' $$rockspec >"$(ROCKS_DIR)/$${rockspec##*/}" && \
	  (cd "$(ROCKS_DIR)" && luarocks --lua-version 5.4 pack $${rockspec##*/}) || exit; \
	done
