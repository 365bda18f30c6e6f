# libgomp is wrapped and needs no header. libomp reports through OMPT, whose header comes with libomp's own.
OMPT_HEADER ?= $(lastword $(sort $(wildcard /usr/lib*/clang/*/include/omp-tools.h \
	/usr/lib/llvm-*/lib/clang/*/include/omp-tools.h /usr/include/omp-tools.h /usr/local/include/omp-tools.h)))
OMPT_OBJECTS := $(call preload_objects,preload/openmp/ompt*.c)
# -I would put clang's stddef.h in front of the compiler's own.
OMPT_FLAGS := -idirafter $(dir $(OMPT_HEADER))

PRELOAD_OBJECTS += $(filter-out $(OMPT_OBJECTS),$(call preload_objects,preload/openmp/*.c)) preload/openmp/versions.ld

ifneq ($(OMPT_HEADER),)
PRELOAD_OBJECTS += $(OMPT_OBJECTS)
$(OMPT_OBJECTS): PROJECT_FLAGS += $(OMPT_FLAGS)
$(BUILD)/tidy/preload/openmp/%.ok: TIDY_FLAGS += $(OMPT_FLAGS)
else
.PHONY: ompt-left-out
all: ompt-left-out
ompt-left-out:
	@echo "  Left out: OpenMP constructs on LLVM's libomp. Install libomp-dev, or set OMPT_HEADER to omp-tools.h."
endif
$(BUILD)/tidy/tests/programs/openmp/%.ok: TIDY_FLAGS += -fopenmp
