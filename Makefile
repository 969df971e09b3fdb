BUILD ?= build
CFLAGS ?= -O2 -g
SOURCES := $(wildcard $(addsuffix /*.c,$(addprefix csrc/,base time engine vm api)))
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
FLAGS := -std=c11 -D_GNU_SOURCE -Wall -Wextra -Wshadow -fPIC -fvisibility=hidden -pthread -Icsrc \
  $(shell pkg-config --cflags lua5.4)

$(BUILD)/sched/core.so: $(OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -shared -pthread -o $@ $^ -lm

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) -MMD -c -o $@ $<

-include $(OBJECTS:.o=.d)
