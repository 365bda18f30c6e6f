"""Prints the events of a collected part, going by tracerun-format(5) alone."""
import struct
import subprocess
import sys
from pathlib import Path

CHUNK = struct.Struct("<4sI6I2QI2H2IQ")


class Column:
    def __init__(self, block):
        legacy_frame = struct.pack("<2I", 0x184C2102, len(block)) + block
        self.bytes = subprocess.run(["lz4", "-d"], input=legacy_frame, stdout=subprocess.PIPE, check=True).stdout

    def take(self, size):
        taken, self.bytes = self.bytes[:size], self.bytes[size:]
        return taken

    def varint(self):
        if self.bytes[0] == 0:
            return int.from_bytes(self.take(9)[1:], "little")
        size = (self.bytes[0] & -self.bytes[0]).bit_length()
        return int.from_bytes(self.take(size), "little") >> size


def block_print(schema, tid, count, fields):
    for _ in range(count):
        name, *declared = schema[fields.varint()]
        values = {}
        for wire, field in (word.split(":") for word in declared):
            values[field] = fields.take(fields.varint()) if wire == "t" else fields.varint()
        print(tid, name, values.get("size", 0))
    assert not fields.bytes


def main(part):
    header = (part / "header").read_bytes()
    lines = header[struct.unpack_from("<I", header, 12)[0]:-1].decode().splitlines()
    schema = {int(words[0]): words[1:] for words in map(str.split, lines)}
    for file in part.glob("thread-*"):
        rest = file.read_bytes()
        while rest:
            magic, _, _, _, _, tid, channel, _, _, _, _, _, count, fields_size, times_size, _ = CHUNK.unpack_from(rest)
            assert (magic, channel) == (b"CHNK", 1)
            block_print(schema, tid, count, Column(rest[CHUNK.size:CHUNK.size + fields_size]))
            rest = rest[CHUNK.size + fields_size + times_size:]


main(Path(sys.argv[1]))
