// void assembly(void (*callee)(void)): signs and saves its return address, spins with x29 and x30
// as counters, and calls a leaf and then `callee`.
        .text
        .globl  assembly
        .type   assembly, %function
assembly:
        hint    #25                     // paciasp
        stp     d8, d9, [sp, #-48]!
        stp     x29, x30, [sp, #16]
        str     x19, [sp, #32]
        sub     sp, sp, #1, lsl #12
        mov     x19, x0
        mov     x29, #0x1000000
1:      add     x30, x30, #1
        subs    x29, x29, #1
        b.ne    1b
        bl      leaf_in_assembly
        blr     x19
        add     sp, sp, #1, lsl #12
        ldr     x19, [sp, #32]
        ldp     x29, x30, [sp, #16]
        ldp     d8, d9, [sp], #48
        hint    #29                     // autiasp
        ret
        .size   assembly, . - assembly

// As BLAS kernels do, it lowers the stack pointer, leaves its return address in x30, and uses v30.
        .type   leaf_in_assembly, %function
leaf_in_assembly:
        sub     sp, sp, #176
        stp     x28, x29, [sp, #160]
        mov     x29, #0x1000000
1:      eor     v30.16b, v30.16b, v29.16b
        subs    x29, x29, #1
        b.ne    1b
        ldp     x28, x29, [sp, #160]
        add     sp, sp, #176
        ret
        .size   leaf_in_assembly, . - leaf_in_assembly

        .section .note.GNU-stack, "", %progbits
