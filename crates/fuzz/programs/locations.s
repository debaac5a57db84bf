# A function and its caller, whose debug information has four holes for DWARF expressions. The
# variables called `seed` have those operations that compilers seldom use.
        .text
        .globl _start
_start: .cfi_startproc
        .cfi_undefined 16
        call callee
return: ret
        .cfi_endproc
callee: .cfi_startproc
        ret
        .cfi_endproc
end:

        .section .debug_abbrev
        .byte 1, 0x11, 1, 0x25, 0x08, 0x11, 0x01, 0x12, 0x06, 0, 0              # unit
        .byte 2, 0x24, 0, 0x0b, 0x0b, 0x3e, 0x0b, 0, 0                          # base type
        .byte 3, 0x2e, 1, 0x03, 0x08, 0x11, 0x01, 0x12, 0x06, 0x40, 0x18, 0, 0  # function
        .byte 4, 0x34, 0, 0x03, 0x08, 0x49, 0x11, 0x02, 0x18, 0, 0              # variable
        .byte 5, 0x48, 1, 0x7d, 0x01, 0x7f, 0x13, 0, 0                          # call site
        .byte 6, 0x49, 0, 0x02, 0x18, 0x7e, 0x18, 0, 0                          # its parameter
        .byte 0

        .macro hole
        .byte 64
        .fill 64, 1, 0x96
        .endm

        .macro variable name
        .byte 4
        .asciz "\name"
        .byte long - unit
        .endm

        .macro seed bytes:vararg
        variable seed
        .byte 2f - 1f
1:      .byte \bytes
2:
        .endm

        .section .debug_info
unit:   .long 9f - 8f
8:      .short 5
        .byte 1, 8
        .long 0
        .byte 1
        .asciz "GNU C17"
        .quad _start
        .long end - _start
long:   .byte 2, 8, 5
byte:   .byte 2, 1, 8
wide:   .byte 2, 16, 5
float:  .byte 2, 4, 4
double: .byte 2, 8, 4
        .byte 2, 0, 5,  2, 16, 4,  2, 255, 7
other:  variable other
        hole
called: .byte 3
        .asciz "callee"
        .quad callee
        .long end - callee
        hole
        variable fuzzed
        hole
        seed 0xa4, float - unit, 4, 0, 0, 0xc0, 0x3f, 0xa8, double - unit, 0x12, 0x1e, 0x1f, 0x9f
        seed 0xa5, 17, double - unit, 0xa9, long - unit, 0xa8, wide - unit, 0x12, 0x1b, 0x19, 0x9f
        seed 0x91, 8, 0xa6, 1, byte - unit, 0x12, 0x1d, 0x33, 0x24, 0x31, 0x26, 0x9f
        seed 0xa3, 1, 0x55, 0x23, 1, 0x9f, 0x93, 4, 0xa3, 3, 0x75, 0, 0x06, 0x9d, 9, 3
        seed 0x35, 0x31, 0x1c, 0x12, 0x28, 0xfa, 0xff, 0x97, 0x16, 0x14, 0x17, 0x15, 1, 0x2b
        seed 0x98, other - unit, 0, 0x9a, other - unit, 0, 0, 0, 0xfd, other - unit, 0, 0, 0
        seed 0xa0, other - unit, 0, 0, 0, 2, 0x93, 2, 0x9e, 2, 1, 2, 0x93, 2
        seed 0x33, 0x0a, 0, 1, 0x18, 0x9b, 0x9c, 0x22, 0x94, 2, 0xfa, other - unit, 0, 0, 0
        .byte 0
        .byte 3
        .asciz "caller"
        .quad _start
        .long callee - _start
        .byte 1, 0x9c
        .byte 5
        .quad return
        .long called - unit
        .byte 6, 1, 0x55
        hole
        .byte 0, 0, 0
9:
