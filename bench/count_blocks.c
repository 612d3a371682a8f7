/* A plug-in for qemu-aarch64. At exit it prints, on standard error, a line for each block of instructions: how often it
 * ran, its address and function, and its instructions in hexadecimal. Debian 12 has no header for QEMU's interface,
 * version 1. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

size_t qemu_plugin_tb_n_insns(const void *translated);
uint64_t qemu_plugin_tb_vaddr(const void *translated);
void *qemu_plugin_tb_get_insn(const void *translated, size_t index);
const void *qemu_plugin_insn_data(const void *instruction);
const char *qemu_plugin_insn_symbol(const void *instruction);
void qemu_plugin_register_vcpu_tb_exec_cb(void *translated, void (*call)(unsigned, void *), int flags, void *data);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*call)(uint64_t, void *));
void qemu_plugin_register_atexit_cb(uint64_t id, void (*call)(uint64_t, void *), void *data);

EXPORTED int qemu_plugin_version = 1;

typedef struct block {
    struct block *next;
    uint64_t runs, address;
    const char *function;
    size_t length;
    uint32_t instructions[];
} block;

static block *blocks;

static void count_run(unsigned cpu, void *counted) {
    (void)cpu;
    ((block *)counted)->runs++;
}

static void add_block(uint64_t id, void *translated) {
    (void)id;
    const size_t length = qemu_plugin_tb_n_insns(translated);
    block *b = malloc(sizeof *b + length * sizeof(uint32_t));
    if (!b)
        abort();
    *b = (block){blocks, 0, qemu_plugin_tb_vaddr(translated),
                 qemu_plugin_insn_symbol(qemu_plugin_tb_get_insn(translated, 0)), length};
    for (size_t i = 0; i < length; i++)
        memcpy(&b->instructions[i], qemu_plugin_insn_data(qemu_plugin_tb_get_insn(translated, i)), sizeof(uint32_t));
    blocks = b;
    qemu_plugin_register_vcpu_tb_exec_cb(translated, count_run, 0, b);
}

static void print_blocks(uint64_t id, void *data) {
    (void)id, (void)data;
    for (const block *b = blocks; b; b = b->next) {
        fprintf(stderr, "%" PRIu64 " %" PRIu64 " %s ", b->runs, b->address,
                b->function && *b->function ? b->function : "libraries");
        for (size_t i = 0; i < b->length; i++)
            fprintf(stderr, "%08" PRIx32, __builtin_bswap32(b->instructions[i]));
        fputc('\n', stderr);
    }
    fflush(stderr);
}

EXPORTED int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    (void)info, (void)argc, (void)argv;
    setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
    qemu_plugin_register_vcpu_tb_trans_cb(id, add_block);
    qemu_plugin_register_atexit_cb(id, print_blocks, NULL);
    return 0;
}
