# make          builds the commands, libraries and public headers into build/
# make deps     installs the system's packages that are missing for the other goals named
# make demo     traces a small example
# make check    runs the quick tests
# make test     runs all the tests; make lint, make fuzz and make bench run the other checks
# make install  see packaging/install.mk, also for packages

VERSION := 0.2.0
BUILD ?= build
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
WERROR ?=
# 1 leaves out everything that depends on the processor.
PORTABLE ?=

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:

ifneq ($(filter deps,$(MAKECMDGOALS)),)
# What is installed decides what is built, so the other goals get a make of their own afterwards.
OTHER_GOALS := $(filter-out deps,$(MAKECMDGOALS))
.PHONY: deps $(OTHER_GOALS)
deps:
	@tests/install-packages $(OTHER_GOALS)
$(OTHER_GOALS): deps
	@$(MAKE) --no-print-directory $@
else

ifeq ($(filter -j%,$(MAKEFLAGS))$(filter clean,$(MAKECMDGOALS))$(TRACERUN_JOBS_SET),)
export TRACERUN_JOBS_SET := 1
MAKEFLAGS += -j$(shell nproc)
endif

include tests/unpacked.make

ARCH_FOLDERS := $(if $(PORTABLE),portable,$(shell $(CC) -I. -E -dM core/record/arch.h 2>/dev/null | sed -n 's/.* ARCH_FOLDERS //p'))
# Each with its lowest version.
REQUIRED := glib-2.0:2.56 jansson:2.11 libdeflate:1.9 libdw:0.176 libelf:0.176 liblz4:1.8 libxxhash:0.8.0 libzstd:1.4.0 \
	zlib:1.2
LIBRARIES := $(foreach pair,$(REQUIRED),$(firstword $(subst :, ,$(pair))))
# A name that the oldest supported GLib lacks is an error on any system.
GLIB_LIMITS := -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_56 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_56 \
	-Werror=deprecated-declarations -Werror=implicit-function-declaration
PROJECT_FLAGS := -std=gnu11 -D_GNU_SOURCE -DTRACERUN_VERSION='"$(VERSION)"' $(if $(PORTABLE),-DTRACERUN_PORTABLE) \
	-I. -Iformat/include -Icore/include \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --silence-errors --cflags $(LIBRARIES))) \
	$(GLIB_LIMITS) -Wall -Wextra $(WERROR) -fPIC -fvisibility=hidden
TOOL_LIBS = -Wl,--as-needed $(shell $(PKG_CONFIG) --silence-errors --libs $(LIBRARIES)) $(DEMANGLER_LIBS) -ldl -lm -pthread
# These follow the user's flags, because wrappers rely on tail calls and on cleanups that run during unwinding.
PRELOAD_FLAGS := -O2 -fexceptions -fasynchronous-unwind-tables -foptimize-sibling-calls -fno-sanitize=all -fno-lto \
	-fno-delete-null-pointer-checks -fno-builtin-malloc -fno-builtin-free -fno-plt -U_FORTIFY_SOURCE -fdata-sections

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
preload_objects = $(patsubst %.c,$(BUILD)/obj-preload/%.o,$(wildcard $(1)))

PRELOAD := $(BUILD)/lib/tracerun/libtracerun-preload.so
PRELOAD_OBJECTS := $(call preload_objects,preload/*.c core/record/*.c $(ARCH_FOLDERS:%=core/record/%/*.c) core/base/quantity.c \
	core/base/dwarf_cursor.c core/base/system_names.c format/capture.c format/part.c format/stamp.c)
include core/symbols/demangler/build.mk
LIBRARY_OBJECTS := $(DEMANGLER_OBJECT) $(call objects,format/*.c format/read/*.c \
	$(patsubst %,core/%/*.c,base store symbols messages clocks trace shard replay model model/*))
# Analyses register themselves, so nothing would pull them out of an archive.
REPORT_OBJECTS := $(call objects,core/report/*.c core/report/*/*.c)
COMMAND_NAMES := $(patsubst cli/%.c,%,$(wildcard cli/trace*.c))
COMMANDS := $(addprefix $(BUILD)/bin/,$(COMMAND_NAMES))
# All that the commands and the tests link, in one archive.
ARCHIVE := $(BUILD)/obj/libinternal.a
ARCHIVE_OBJECTS := $(LIBRARY_OBJECTS) $(REPORT_OBJECTS) $(call objects,core/collect/*.c core/causality/*.c cli/*/*.c \
	$(addprefix core/record/,cfi.c cfi_step.c clock.c create.c debug_frame.c elf_file.c kernel.c seccomp.c \
		settings.c untraceable.c))
SONAME := libtracerun.so.0
HEADERS := $(addprefix $(BUILD)/include/tracerun/,$(notdir $(wildcard format/include/tracerun/* core/include/tracerun/*)))

-include preload/*/build.mk cli/*/build.mk

.PHONY: all clean
all: $(COMMANDS) $(PRELOAD) $(BUILD)/lib/libtracerun.so $(BUILD)/lib/pkgconfig/tracerun.pc $(HEADERS)

clean:
	rm -rf $(BUILD)

say = @mkdir -p $(@D) $(if $(V),,&& echo '  $(1) $@')
Q := $(if $(V),,@)

REQUIREMENTS_MET := $(BUILD)/obj/requirements.ok
$(REQUIREMENTS_MET): export CC := $(CC)
$(REQUIREMENTS_MET): export PKG_CONFIG := $(PKG_CONFIG)
$(REQUIREMENTS_MET): Makefile
	$(Q)packaging/requirements $(REQUIRED) libprotobuf-c:1.3.0
	$(Q)mkdir -p $(@D) && touch $@

$(BUILD)/obj/%.o: %.c Makefile | $(REQUIREMENTS_MET)
	$(call say,CC)
	$(Q)$(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj-preload/%.o: %.c Makefile | $(REQUIREMENTS_MET)
	$(call say,CC)
	$(Q)$(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) $(PRELOAD_FLAGS) -MMD -MP -c $< -o $@

# It may need no library but glibc: see preload/cleanups.c. Its symbols need pages of their own, for wrappers_withdraw.
# Sorting brings its small variables together, and START_OBJECTS its code, so that a process starts on few pages.
$(PRELOAD): START_OBJECTS = $(filter $(addprefix $(BUILD)/obj-preload/,core/% format/% $(patsubst %,preload/%.o,conflicts dynamic \
	environment loader process start weak wrap block/descriptors block/stdio leaks/scan openmp/ompt_start mpi/library mpi/polls \
	annotate/macros heap)),$(PRELOAD_OBJECTS))
$(PRELOAD): $(PRELOAD_OBJECTS) preload/exports.map
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) -fno-sanitize=all -shared -o $@ $(START_OBJECTS) $(filter-out $(START_OBJECTS),$(PRELOAD_OBJECTS)) \
		-Wl,--version-script=preload/exports.map \
		-Wl,-z,now,-z,defs,-z,nodelete,-z,separate-code,-Bsymbolic-functions,--sort-section=alignment \
		-static-libgcc -Wl,--wrap=__gcc_personality_v0,--wrap=_Unwind_Resume -Wl,--as-needed -ldl -pthread

$(ARCHIVE): $(ARCHIVE_OBJECTS)
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) rcsT $@ $^

$(BUILD)/bin/tracereport: $(REPORT_OBJECTS)

$(COMMANDS): $(BUILD)/bin/%: $(BUILD)/obj/cli/%.o $(ARCHIVE)
	$(call say,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(ARCHIVE) $(TOOL_LIBS)

$(BUILD)/lib/$(SONAME): $(LIBRARY_OBJECTS) format/exports.map
	$(call say,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME),--version-script=format/exports.map -o $@ \
		$(LIBRARY_OBJECTS) $(TOOL_LIBS)

$(BUILD)/lib/libtracerun.so: $(BUILD)/lib/$(SONAME)
	$(Q)ln -sf $(SONAME) $@

$(BUILD)/lib/pkgconfig/tracerun.pc: format/tracerun.pc.in Makefile
	$(call say,GEN)
	$(Q)sed 's/@VERSION@/$(VERSION)/' $< >$@

$(BUILD)/include/tracerun/%: format/include/tracerun/%
	$(Q)install -D -m 644 $< $@

$(BUILD)/include/tracerun/%: core/include/tracerun/%
	$(Q)install -D -m 644 $< $@

-include packaging/install.mk tests/*.mk
-include $(shell find $(BUILD)/obj* -name '*.d' 2>/dev/null)
endif
