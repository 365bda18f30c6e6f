# For rattler-build. "make conda-package" runs it, and gives the version and the source.
package:
  name: tracerun
  version: ${{ env.get("TRACERUN_VERSION") }}

source:
  path: ${{ env.get("TRACERUN_SOURCE") }}
  use_gitignore: false

build:
  number: 0
  script:
    - npm pack --silent d3@5.16.0 && tar -xzf d3-5.16.0.tgz
    - >-
      make install PREFIX="$PREFIX" DEMANGLER=llvm LLVM_CONFIG="$PREFIX/bin/llvm-config"
      OMPT_HEADER="$PREFIX/include/omp-tools.h" D3=package/dist/d3.min.js D3_LICENCE=package/LICENSE
    # Nothing of the environment's may reach a traced program.
    - patchelf --remove-rpath "$PREFIX"/lib/tracerun/*.so
  dynamic_linking:
    binary_relocation:
      - bin/*
      - lib/libtracerun.so*

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - make
    - nodejs
    - patchelf
    - pkg-config
    - protobuf-c
  host:
    - elfutils
    - glib
    - jansson
    - libdeflate
    - liblzma-devel
    - llvm-openmp
    - llvmdev
    - lz4-c
    - protobuf-c
    - xxhash
    - zlib
    - zstd
  # It does not export itself as a dependency.
  run:
    - protobuf-c
  # These give only a header and a static library.
  ignore_run_exports:
    from_package:
      - liblzma-devel
      - llvm-openmp
      - llvmdev

tests:
  - script:
      - tracerun -o test.trace ls
      - tracereport test.trace
      - traceexport --format perfetto -o test.pftrace test.trace

about:
  summary: Tracer for the locks, heap, MPI and OpenMP of unmodified programs
