# `make help` lists the goals. Each add-on describes itself in mk/NAME.mk; see mk/rules/modules.mk.

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:
MAKEFLAGS += --no-print-directory

ifeq ($(filter deps,$(MAKECMDGOALS)),)
include mk/rules/goals.mk
else
# Make looks for compilers and libraries as it starts, so the goals beside `deps` go to a second
# make, which starts once the packages are there.
GOALS := $(filter-out deps,$(MAKECMDGOALS))
.PHONY: deps $(GOALS)
deps:
	@scripts/install-packages $$($(MAKE) -s list-packages GOALS='$(GOALS)')
	@$(if $(GOALS),$(MAKE) $(GOALS))
$(GOALS): deps
	@:
endif
