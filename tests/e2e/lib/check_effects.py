"""check_effects.py ARCH FILE...: compares list_effects with objdump, for each distinct instruction.

Prints the disagreements, and then how many addresses agreed.
"""
import re
import subprocess
import sys

X86_NAMES = "ax dx cx bx si di bp sp".split()
X86_MEMORY = re.compile(r"(-?0x[0-9a-f]+)?\((%\w+)?(?:,(%\w+),(\d))?\)")
X86_SIZES = {"BYTE": 1, "WORD": 2, "DWORD": 4, "QWORD": 8, "TBYTE": 10, "OWORD": 16, "XMMWORD": 16,
             "YMMWORD": 32, "ZMMWORD": 64}
ARM_MEMORY = re.compile(r"\[(x\d+|sp)(?:, #(-?\d+)|, ([xw]\w+)(?:, \w+(?: #(\d))?)?)?\]")


def x86_number(name):
    if match := re.fullmatch(r"%r(\d+)[dwb]?", name):
        return int(match[1])
    for number, short in enumerate(X86_NAMES):
        if re.fullmatch(rf"%([re]?{short}l?|{short[0]}[lh])" if number < 4 else rf"%[re]?{short}l?",
                        name):
            return number
    return None


def arm_number(name):
    return 31 if name == "sp" else int(name[1:]) if re.fullmatch(r"[xw]\d+", name) else None


def x86_claims(text):
    """The address as (constant, terms), or None; and the register that it must write."""
    found = X86_MEMORY.search(text) if "%st" not in text and "%es:" not in text else None
    address = found and (int(found[1] or "0", 16), [
        (x86_number(name), factor)
        for name, factor in ((found[2], 1), (found[3], int(found[4] or 0)))
        if name and name not in ("%rip", "%riz")])
    only_reads = re.match(r"(cmp[bwlq]? |test|bt[wlq]? |push|call|jmp|notrack|i?div|mul"
                          r"|imul +[^,]+$|nop|xchg +%ax,%ax|wr|inc?ssp|out|bnd)", text)
    return address, None if only_reads else x86_number(re.split(r"[ ,]", text)[-1])


def arm_claims(text):
    found = ARM_MEMORY.search(text)
    address = found and (int(found[2] or 0), [(arm_number(found[1]), 1)] + (
        [(arm_number(found[3]), 1 << int(found[4] or 0))]
        if found[3] and found[3][1] != "z" else []))
    only_reads = re.match(r"(st|c?cm[pn]|tst|[ct]bn?z|bl?r|ret|swp|ld(add|set|clr|eor)"
                          r"|ir|dc|while)", text)
    return address, None if only_reads else arm_number((re.split(r"[ ,]+", text) + [""])[1])


def disassemble(arch, files, *options):
    listing = subprocess.check_output([f"{arch}-linux-gnu-objdump", "-d", "--insn-width=15",
                                       *options, *files], text=True)
    lines = re.findall(r"^ *[0-9a-f]+:\t([0-9a-f ]+?) *\t(.*)$", listing, re.MULTILINE)
    return {bytes.fromhex(code)[::-1 if arch == "aarch64" else 1].hex():
            re.split(r" +# |\s*//|\s*<", text)[0].replace("\t", " ").strip()
            for code, text in lines}


def main(arch, *files):
    texts = disassemble(arch, files)
    sizes = disassemble(arch, files, "-Mintel") if arch == "x86_64" else {}
    effects = subprocess.check_output(["list_effects", arch], input="\n".join(texts) + "\n",
                                      text=True)
    agreed = 0
    for (code, text), line in zip(texts.items(), effects.splitlines()):
        written, access, size, is_opaque, constant, *terms = map(int, line.split())
        address, target = (x86_claims if sizes else arm_claims)(text)
        stated = re.search(r"(\w+) PTR", sizes.get(code, ""))
        if target is not None and not written >> target & 1:
            print(f"{code} {text}: its target is not written")
        if not access or is_opaque or not address:
            continue
        if address != (constant, [term for term in zip(terms[::2], terms[1::2]) if term[1]]):
            print(f"{code} {text}: {line}")
        elif stated and size not in (1, X86_SIZES.get(stated[1])):
            print(f"{code} {text}: {size} bytes")
        else:
            agreed += 1
    print(agreed)


main(*sys.argv[1:])
