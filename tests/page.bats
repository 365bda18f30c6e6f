# tracereport --html, in headless Chromium. tests/page.py holds the clicks.
load mpi

# browse CHECK: Debian's Selenium is for Debian's Python.
browse() {
	need chromium chromedriver
	/usr/bin/python3 -c 'import selenium' || skip "python3-selenium is not installed"
	TMPDIR=$BATS_RUN_TMPDIR /usr/bin/python3 -B "$ROOT/tests/page.py" "$1" page.html 3>&-
}

page_make() {
	tracereport --html page.html
	grep -q d3js.org page.html || skip "tracereport was built without node-d3"
}

@test "a wait on the timeline leads to its holder, and the timeline, tables and findings answer to clicks" {
	compile lock_blame.c
	record ./lock_blame
	page_make
	browse waits
}

@test "flame graphs zoom and search, and the heap's totals lead to their stacks" {
	compile heap_sites.c
	record ./heap_sites
	page_make
	browse heap
}

@test "the communication matrix has each pair's messages" {
	use openmpi
	mpi_compile ring.c
	trace 3 ./ring
	page_make
	browse matrix
}

@test "a program's text stays text" {
	cp "$PROGRAMS/heap_sites.c" '<b>&amp;.c'
	cc -g -I"$PROGRAMS" '<b>&amp;.c' -o sites
	record ./sites '</script><img src=x onerror=alert(1)><!--' $'\xff@DATA@'
	tracereport --html - >page.html
	browse text
}

@test "a build without d3 says what it leaves out, and its page shows the rest" {
	run -0 make -s -C "$ROOT" BUILD="$PWD" D3=missing "$PWD/obj/page-plain.html"
	contains "$output" "no timeline"
	compile heap_sites.c
	record ./heap_sites
	tracereport --html - | grep 'id="report"' >data
	sed -e '/@DATA@/r data' -e '/@DATA@/d' obj/page-plain.html >page.html
	browse without_plots
}
