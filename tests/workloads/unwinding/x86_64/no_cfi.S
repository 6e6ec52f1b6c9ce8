// void assembly(void (*callee)(void)): spins with rbp as its counter, and then calls.
        .text
        .globl  assembly
        .type   assembly, @function
assembly:
        push    %rbp
        push    %rbx
        sub     $24, %rsp
        mov     $400000000, %ebp
1:      dec     %ebp
        jnz     1b
        call    *%rdi
        add     $24, %rsp
        pop     %rbx
        pop     %rbp
        ret
        .size   assembly, . - assembly

        .section .note.GNU-stack, "", @progbits
