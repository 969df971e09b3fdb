# The benchmarks. An add-on's mk/ file may add to bench_DEBS and BENCH_JARS.

BENCH_DEBS := lua-argparse lua-filesystem lua-socket lua-luv lua-cqueues
bench_DEBS += $(ADDON_DEBS) $(BENCH_DEBS) default-jdk-headless libnetty-java
test_DEBS += $(BENCH_DEBS)

JAR_DIR ?= /usr/share/java
BENCH_JARS += netty-common
CLASSES := $(BUILD)/bench/java
export BENCH_CLASSPATH := $(subst $() ,:,$(strip $(CLASSES) $(BENCH_JARS:%=$(JAR_DIR)/%.jar)))

probe_MODULE := bench/probe
probe_SOURCES := bench/probe.c
$(eval $(call module_rules,probe))
test-programs: probe

$(CLASSES)/Bench.class: $(wildcard bench/java/*.java)
	$(call step,JAVAC,bench/java) javac -Xlint:all,-path -Werror -cp $(BENCH_CLASSPATH) -d $(@D) $^

.PHONY: bench
bench: all probe $(if $(shell command -v javac),$(CLASSES)/Bench.class)
	@$(LUA) bench/run.lua $(ARGS)
