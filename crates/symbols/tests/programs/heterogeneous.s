// DWARF as AMD's own compiler writes it, after LLVM's "DWARF Extensions For Heterogeneous Debugging".
        .cfi_sections .debug_frame
        .text
        .type kernel,@function
kernel: .cfi_startproc
        .cfi_escape 0x30, 65, 0, 6              // DW_CFA_LLVM_def_aspace_cfa s33, 0, private_wave
        .cfi_undefined 16
        s_nop 0
        s_endpgm
        .cfi_endproc
        .size kernel, . - kernel

        .type callee,@function
callee: .cfi_startproc
        .cfi_escape 0x30, 64, 0, 6              // the CFA is s32
        // The pc is s30 and s31.
        .cfi_escape 0x10, 16, 8, 0x90, 62, 0x93, 4, 0x90, 63, 0x93, 4
        // s33 is in lane 2 of v0: DW_OP_regx, DW_OP_LLVM_offset_uconst.
        .cfi_escape 0x10, 65, 6, 0x90, 0x80, 0x14, 0xe9, 5, 8
        s_setpc_b64 s[30:31]
        .cfi_endproc
        .size callee, . - callee

        .type shifting,@function
shifting: .cfi_startproc
        .cfi_escape 0x31, 64, 2, 5              // DW_CFA_LLVM_def_aspace_cfa_sf s32, 2 * 4, private_lane
        s_nop 0
        .cfi_def_cfa_offset 16                  // this keeps the address space
        s_nop 0
        .cfi_escape 0x0c, 64, 32                // DW_CFA_def_cfa goes back to the default one
        s_nop 0
        .cfi_endproc
        .size shifting, . - shifting

        .section .debug_abbrev
        .byte 1, 0x11, 1, 0x11, 0x01, 0x12, 0x06, 0, 0                  // unit: low_pc, high_pc
        .byte 2, 0x2e, 1, 0x03, 0x08, 0x11, 0x01, 0x12, 0x06, 0x40, 0x18, 0, 0  // function
        .byte 3, 0x34, 0, 0x03, 0x08, 0x02, 0x18, 0, 0                  // variable: name, location
        .byte 0

        .macro variable name, code:vararg
        .byte 3
        .asciz "\name"
        .byte 2f - 1f
1:      .byte \code
2:
        .endm

        .section .debug_info
        .long 9f - 8f
8:      .short 5
        .byte 1, 8
        .long 0
        .byte 1
        .quad kernel
        .long 24
        .byte 2
        .asciz "callee"
        .quad callee
        .long 16
        .byte 1, 0x9c                           // the frame base is the CFA

        // lit8, lit3, form_aspace_address; then the same with the older code.
        variable in_lds, 0x38, 0x33, 0xe9, 2
        variable old_code, 0x38, 0x33, 0xe1
        // regx v0, push_lane, lit4, mul, offset.
        variable in_lane, 0x90, 0x80, 0x14, 0xe9, 3, 0x34, 0x1e, 0xe9, 4
        // fbreg 16.
        variable on_stack, 0x91, 16
        // lit5, aspace_bregx s32 + 4.
        variable based, 0x35, 0xe9, 9, 64, 4
        // regx v0, lit0 + 32, bit_offset.
        variable by_bits, 0x90, 0x80, 0x14, 0x08, 32, 0xe9, 6
        // call_frame_entry_reg s33.
        variable at_entry, 0xe9, 7, 65
        // lit7, stack_value, extend 8 bits 4 times.
        variable repeated, 0x37, 0x9f, 0xe9, 11, 8, 4
        // An implicit value of 4096 bytes, extended 10,000 times, in an expression of 4105 bytes.
        .byte 3
        .asciz "multiplied"
        .uleb128 4105
        .byte 0x9e, 0x80, 0x20
        .fill 4096
        .byte 0xe9, 11, 8, 0x90, 0xce, 0
        // Bytes of 0 or of -1, chosen by the mask 0b0101.
        variable selected, 0x30, 0x9f, 0x09, 0xff, 0x9f, 0x35, 0xe9, 12, 8, 4
        // undefined, piece 2, lit9, stack_value, piece 2, piece_end.
        variable half, 0xe9, 8, 0x93, 2, 0x39, 0x9f, 0x93, 2, 0xe9, 10
        // The same operations by the codes that they had before DW_OP_LLVM_user.
        variable old_in_lane, 0x90, 0x80, 0x14, 0xe2, 0x34, 0x1e, 0xe3
        variable old_by_bits, 0x90, 0x80, 0x14, 0x08, 32, 0xe5
        variable old_at_entry, 0xe6, 65
        variable old_based, 0x35, 0xe8, 64, 4
        variable old_repeated, 0x37, 0x9f, 0xeb, 8, 4
        variable old_selected, 0x30, 0x9f, 0x09, 0xff, 0x9f, 0x35, 0xec, 8, 4
        variable old_half, 0xe7, 0x93, 2, 0x39, 0x9f, 0x93, 2, 0xea
        // regx v0, offset_uconst 20, nop, then offset by -8: lane 3.
        variable there_and_back, 0x90, 0x80, 0x14, 0xe4, 20, 0xe9, 1, 0x09, 0xf8, 0xe9, 4
        // -4 in LDS, whose addresses have 32 bits.
        variable narrow, 0x09, 0xfc, 0x33, 0xe9, 2
        // 5! by a loop: lit1, lit5, then swap, over, mul, swap, lit1, minus, dup, bra; drop.
        variable looped, 0x31, 0x35, 0x16, 0x14, 0x1e, 0x16, 0x31, 0x1c, 0x12, 0x28, 0xf6, 0xff, 0x13, 0x9f
        // -7 / 2, which is signed.
        variable quotient, 0x09, 0xf9, 0x32, 0x1b, 0x9f
        variable by_zero, 0x31, 0x30, 0x1b, 0x9f
        variable endless, 0x2f, 0xfd, 0xff
        variable starved, 0x22
        // extend 2^35 times.
        variable huge, 0x37, 0x9f, 0xe9, 11, 8, 0x80, 0x80, 0x80, 0x80, 0x80, 1
        .byte 0, 0
9:
