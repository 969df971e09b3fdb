# What the core's specs need beyond busted.

test_DEBS += lua-socket lua-filesystem lua-luv lua-cqueues
soak_DEBS += lua-socket lua-filesystem lua-argparse

test-programs: $(BUILD)/spec/fork.so
$(BUILD)/spec/fork.so: spec/c/fork.c $(FLAGS_FILE)
	$(call step,CC,$<) $(COMPILE) $(LDFLAGS) $(LIBFLAG) -o $@ $<
