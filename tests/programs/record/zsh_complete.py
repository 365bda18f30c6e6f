"""Types its argument and a tab into zsh, with the completions in the current directory, and prints the line."""
import os
import pty
import signal
import sys

SETUP = """fpath=($PWD $fpath); autoload compinit; compinit -u -D; bindkey -e
show() { print -r -- $BUFFER >line; kill -KILL $$ }; zle -N show; bindkey '^T' show; PS1=READY
"""

signal.alarm(60)
with open(".zshrc", "w") as settings:
    settings.write(SETUP)
pid, terminal = pty.fork()
if pid == 0:
    os.execvpe("zsh", ["zsh", "-d", "-i"], {**os.environ, "ZDOTDIR": ".", "TERM": "xterm"})
seen = b""
while b"READY" not in seen:
    seen += os.read(terminal, 4096)
os.write(terminal, sys.argv[1].encode() + b"\t\x14")
os.waitpid(pid, 0)
with open("line") as line:
    print(line.read().strip())
