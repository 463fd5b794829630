/*
 * Compares the x86-64 decoder that places probes with `objdump -d --insn-width=15`, which it reads
 * from standard input. It prints each disagreement, then how many it knew and how many it did not.
 */
#include "common/unwind/instruction.h"

#include <stdio.h>
#include <stdlib.h>

static bool agrees(struct instruction_flow decoded, uint64_t address, size_t size, const char *text)
{
    const bool returns = strstr(text, "ret") && !strchr(text, '<');
    const char *jump = text[0] == 'j' ? text : strstr(text, "bnd j");
    if (decoded.size != size || returns != (decoded.flow == FLOW_RETURN))
        return false;
    if (!jump)
        return decoded.flow != FLOW_JUMP;
    return (decoded.flow == FLOW_JUMP || decoded.flow == FLOW_BRANCH) &&
           strtoull(strchr(strchr(jump, 'j'), ' '), NULL, 16) ==
               address + (uint64_t)decoded.distance;
}

int main(void)
{
    size_t known = 0, unknown = 0, wrong = 0, room = 0;
    char *line = NULL;
    while (getline(&line, &room, stdin) > 0) {
        char *next, *text = strrchr(line, '\t');
        const uint64_t address = strtoull(line, &next, 16);
        if (strncmp(next, ":\t", 2) != 0 || text == next + 1)
            continue;
        uint8_t bytes[INSTRUCTION_LIMIT_BYTES] = {0};
        size_t size = 0;
        for (next += 2; next[0] > ' ' && size < sizeof(bytes); next += 3)
            bytes[size++] = (uint8_t)strtoul(next, NULL, 16);
        const struct instruction_flow decoded =
            instruction_decode_x86_64((struct bytes){bytes, sizeof(bytes)});
        /* objdump shows fwait and the instruction after it as one. */
        if (decoded.flow == FLOW_UNKNOWN || bytes[0] == 0x9b)
            unknown++;
        else if (agrees(decoded, address, size, text + 1))
            known++;
        else
            wrong += fputs(line, stderr) >= 0;
    }
    free(line);
    printf("%zu %zu\n", known, unknown);
    return wrong > 0;
}
