# The tests' own tools: the assertions, the tally and the installer of packages.
load helpers

@test "an assertion fails on what failed commands leave" {
	run -1 same "$(false)" "$(false)"
	for nothing in '' 0 null '[]' '[null,0]'; do
		run -1 agree "$nothing" "$nothing"
	done
	run -1 agree 1 2
	run -1 silent false
	run -1 silent echo text
	run -1 lacks '' part
	run -1 lacks 'a part' part
	agree '[0,7]' '[0,7]'
}

@test "in CI a skip fails unless its reason is on the list" {
	tally=(awk -f "$ROOT/tests/tally.awk")
	strict=(awk -v allowed="$ROOT/tests/allowed-skips" -f "$ROOT/tests/tally.awk")
	run -0 "${tally[@]}" <<<$'ok 1 a\nok 2 b # skip go is not installed'
	run -1 "${strict[@]}" <<<$'ok 1 a\nok 2 b # skip go is not installed'
	run -1 "${strict[@]}" <<<$'ok 1 a\nok 2 b # skip'
	run -0 "${strict[@]}" <<<$'ok 1 a\nok 2 b # skip only root can make one'
	run -1 "${tally[@]}" <<<$'ok 1 a\nnot ok 2 b'
}

# A system that lacks libzstd-dev and liblz4-dev. The first needs libextra1, and conflicts with users-package.
apt_mock() {
	mkdir -p bin deb/DEBIAN deb/usr/{include,lib/pkgconfig}
	printf '%s\n' 'Package: libzstd-dev' 'Version: 1' 'Architecture: all' 'Maintainer: m' 'Description: d' >deb/DEBIAN/control
	chmod 755 deb/DEBIAN
	echo '#define UNPACKED 1' >deb/usr/include/unpacked.h
	echo prefix=/usr >deb/usr/lib/pkgconfig/unpacked.pc
	ln -s libunpacked.so.1 deb/usr/lib/libunpacked.so
	dpkg-deb --build deb libzstd-dev_1_all.deb
	cat >bin/dpkg-query <<-'END'
		#!/bin/bash
		[[ $* == *libzstd-dev || $* == *liblz4-dev ]] || echo installed
	END
	cat >bin/apt-get <<-END
		#!/bin/bash
		case \$* in
		*--simulate*libzstd-dev*) printf '%s\n' "Remv users-package [1]" "Inst libextra1 (1)" "Inst libzstd-dev (1)" ;;
		*--simulate* | update*) ;;
		download*) cp "$PWD/libzstd-dev_1_all.deb" . ;;
		*) echo "\$*" >>"$PWD/installed" ;;
		esac
	END
	printf '%s\n' '#!/bin/sh' 'exec "$@"' >bin/sudo
	chmod +x bin/*
	PATH=$PWD/bin:$PATH
}

@test "make deps unpacks a package that would remove one of the user's, and the build finds it" {
	need dpkg-deb
	apt_mock
	run -0 "$ROOT/tests/install-packages" demo
	contains "$output" 'would remove: users-package'
	same "$(<installed)" 'install -y -qq --no-remove --no-install-recommends liblz4-dev libextra1'
	same "$(<build/packages/usr/lib/pkgconfig/unpacked.pc)" "prefix=$PWD/build/packages/usr"
	same "$(readlink build/packages/usr/lib/libunpacked.so)" /usr/lib/libunpacked.so.1
	lacks "$("$ROOT/tests/install-packages" demo)" libzstd-dev
	printf '%s\n' '#include <unpacked.h>' 'int main(void) { return !UNPACKED; }' >user.c
	make -f "$ROOT/tests/unpacked.make" user
	./user
}

@test "make names each library that is too old or missing" {
	mkdir pc
	printf '%s\n' 'Name: GLib' 'Description: old' 'Version: 2.50.3' >pc/glib-2.0.pc
	run -2 env -u MAKEFLAGS PKG_CONFIG_LIBDIR="$PWD/pc" PKG_CONFIG_PATH= make -C "$ROOT" BUILD="$PWD/build" UNPACKED=
	contains "$output" 'glib-2.0 2.50.3 is too old: 2.56 is needed'
	contains "$output" 'libxxhash is missing'
	contains "$output" 'make install-user'
}

@test "make deps gives dnf its own names, and tells a user without root what to do" {
	mkdir bin
	ln -s "$(type -P bash)" "$(type -P awk)" "$(type -P dirname)" "$(type -P env)" bin
	printf '%s\n' '#!/bin/sh' 'case $* in *glib2-devel | *libcmocka-devel) exit 1 ;; esac' >bin/rpm
	printf '%s\n' '#!/bin/sh' 'echo "dnf $*"' >bin/dnf
	printf '%s\n' '#!/bin/sh' '[ -e allowed ] && exec env "$@"' >bin/sudo
	printf '%s\n' '#!/bin/sh' >bin/true
	chmod +x bin/{rpm,dnf,sudo,true}
	# Bash takes its EUID from the environment.
	run -1 env PATH="$PWD/bin" EUID=1000 "$ROOT/tests/install-packages" check
	contains "$output" 'dnf install glib2-devel libcmocka-devel'
	contains "$output" 'make install-user'
	touch allowed
	contains "$(env PATH="$PWD/bin" EUID=1000 "$ROOT/tests/install-packages" check)" 'dnf install -y -q glib2-devel libcmocka-devel'
}

@test "the lint refuses an include that points backwards, or at another room's private header" {
	mkdir -p core/{model,report,new} preload
	check() {
		echo "#include $2" >"$1"
		awk -f "$ROOT/tests/rooms.awk" "$1"
	}
	check core/report/a.c '"core/model/regions.h"'
	check core/model/a.c '"core/model/sync.h"'
	run -1 check core/model/a.c '"core/report/report.h"'
	run -1 check core/report/a.c '"core/model/sync.h"'
	run -1 check preload/a.c '"core/model/regions.h"'
	run -1 check preload/a.c '<tracerun/wait.h>'
	run -1 check core/new/a.c '<stdio.h>'
}

@test "the library exports what its headers declare" {
	declared=$(cat "$BUILD"/include/tracerun/{read,args,events,replay,calls,message,openmp,wait}.h | cc -fpreprocessed -E -P - |
		grep -v '^#\|typedef' | sed -E 's/(struct|enum|union) tracerun_[a-z_]+|\btracerun_(callback|hook|listener)\b//g' |
		grep -oE '\btracerun_[a-z_]+' | sort -u)
	agree "$(nm -D --defined-only "$BUILD/lib/libtracerun.so" | grep -oE 'tracerun_[a-z_]+' | sort)" "$declared"
}
