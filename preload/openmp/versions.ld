/*
 * The runtimes' symbol versions. Each wrapper is exported under one of them, as a hidden version: only code that was
 * linked with a runtime reaches it, and dlsym and weak references never do.
 */
VERSION {
	GOMP_1.0 {};
	GOMP_2.0 {};
	GOMP_4.0 {};
	GOMP_4.5 {};
	GOMP_5.0 {};
	OMP_3.0 {};
	VERSION {};
}
