//! Targets, functions and what each expects at entry.

use isa_spec::{
    Abi, ArgKind, FunctionKind, Guessed, Program, Role, Stage, Target, UserSgpr, Value, assemble,
    assemble_valid_functions,
};

use crate::{entry, function, mnemonics, program, samples};

#[test]
fn the_target_is_the_one_given_or_named_or_the_default() {
    for (source, chip, xnack, sram_ecc) in [
        ("s_endpgm", "gfx900", None, None),
        ("; .amdgcn_target \"amdgcn-amd-amdhsa--gfx600\"", "gfx900", None, None),
        (".amdgcn_target \"amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-\"", "gfx90a", Some(false), Some(true)),
        (".amdgcn_target \"amdgcn-amd-amdhsa--gfx906+xnack+sram-ecc\"", "gfx906", Some(true), Some(true)),
        (".amdgcn_target \"amdgcn-amd-amdhsa--gfx9-4-generic\"", "gfx9-4-generic", None, None),
        ("s_endpgm\n.amd_amdgpu_isa \"amdgcn-unknown-unknown--gfx601\"", "gfx601", None, None),
        (".amd_amdgpu_isa \"amdgcn-amd-amdpal--gfx000\"", "gfx900", None, None),
        (".hsa_code_object_isa 9,0,1,\"AMD\",\"AMDGPU\"", "gfx900", Some(true), None),
        (
            ".amdgpu_metadata\namdhsa.target: amdgcn-amd-amdhsa--gfx908\n.end_amdgpu_metadata",
            "gfx908",
            None,
            None,
        ),
        (
            "k: .amd_kernel_code_t\namd_machine_version_major = 8\namd_machine_version_minor = 0\n\
             amd_machine_version_stepping = 3\n.end_amd_kernel_code_t",
            "gfx803",
            None,
            None,
        ),
    ] {
        let program = program(source);
        assert_eq!(
            (program.target.name, program.xnack, program.sram_ecc),
            (chip, xnack, sram_ecc),
            "{source}"
        );
    }
    let given = assemble(".amdgcn_target \"amdgcn-amd-amdhsa--gfx1030\"", Target::find("tonga")).unwrap();
    assert_eq!(given.target.name, "gfx802");
}

#[test]
fn code_without_a_descriptor_is_bare() {
    for (source, names) in [
        ("s_nop 0\nloop: s_branch loop", &["main"][..]),
        ("start: s_nop 0\nother: s_setpc_b64 s[0:1]", &["start"]),
        (".globl a, b\na: s_endpgm\n.p2align 8\nb: s_endpgm", &["a", "b"]),
        ("s_nop 0\n.type a,@function\na: s_endpgm", &["main", "a"]),
    ] {
        let program = program(source);
        assert_eq!(program.functions.iter().map(|function| &function.name).collect::<Vec<_>>(), names);
        assert!(program.functions.iter().all(|function| matches!(function.kind, FunctionKind::Bare)));
        assert_eq!(program.functions.iter().map(|function| function.insts.len()).sum::<usize>(), 2);
    }
}

#[test]
fn an_hsa_descriptor_has_llvms_defaults() {
    let program = program(samples::HSA);
    let plain = entry(&program, "plain");
    assert_eq!((plain.stage, plain.abi, plain.mode), (Stage::Compute, Abi::Hsa, 0x3c0));
    assert_eq!((plain.work_group_ids, plain.work_item_ids), ([true, false, false], 1));
    assert_eq!((plain.user_sgpr_count, plain.kernarg_size, &plain.args), (0, None, &None));
    assert_eq!(mnemonics(&program, "plain"), ["v_mov_b32", "s_endpgm"]);
    assert!(matches!(function(&program, "helper").kind, FunctionKind::Callable));
}

#[test]
fn an_hsa_kernel_has_its_fields_and_metadata() {
    let program = program(samples::HSA);
    let full = entry(&program, "full");
    let preload = UserSgpr::KernargPreload { offset: 1, length: 2 };
    assert_eq!(
        full.user_sgprs,
        [UserSgpr::PrivateSegmentBuffer, UserSgpr::KernargSegmentPtr, UserSgpr::FlatScratchInit, preload]
    );
    assert_eq!((full.user_sgpr_count, full.work_item_ids, full.vgpr_count), (10, 3, Some(12)));
    assert_eq!((full.work_group_ids, full.work_group_info), ([false, false, true], true));
    assert_eq!(full.mode, 1 << 23 | 1 << 9 | 3 << 4 | 2 << 2 | 1);
    assert_eq!(
        (full.lds_size, full.scratch_size, full.scratch_enabled, full.dynamic_stack),
        (1000, 64, true, true)
    );
    assert_eq!((full.required_group_size, full.max_group_size), (Some([8, 4, 2]), Some(64)));
    let args = full.args.as_ref().unwrap();
    assert_eq!((args[0].type_name.as_deref(), args[1].name.as_deref()), (Some("float4*"), Some("n")));
    let hidden = ArgKind::Hidden("block_count_x".into());
    assert_eq!(
        args.iter().map(|arg| (arg.offset, &arg.kind)).collect::<Vec<_>>(),
        [(0, &ArgKind::Buffer), (8, &ArgKind::Lds { align: 16 }), (12, &ArgKind::Value), (16, &hidden)]
    );
    assert_eq!(mnemonics(&program, "full"), ["s_swappc_b64", "s_endpgm"]);
}

#[test]
fn version_2_metadata_has_alignments_for_offsets() {
    let program = program(
        "k: .amd_kernel_code_t
         .end_amd_kernel_code_t
         s_endpgm
         .amd_amdgpu_hsa_metadata
         ---
         Version: [ 1, 0 ]
         Kernels:
           - Name: k
             SymbolName: 'k@kd'
             Attrs: { ReqdWorkGroupSize: [ 64, 1, 1 ] }
             Args:
               - { Size: 1, Align: 1, ValueKind: ByValue }
               - { Size: 8, Align: 8, ValueKind: HiddenGlobalOffsetX }
               - { Size: 8, Align: 8, ValueKind: HiddenMultiGridSyncArg }
             CodeProps: { KernargSegmentSize: 24 }
         ...
         .end_amd_amdgpu_hsa_metadata",
    );
    let k = entry(&program, "k");
    assert_eq!(
        (program.code_object_version, k.kernarg_size, k.required_group_size),
        (2, Some(24), Some([64, 1, 1]))
    );
    let hidden = |name: &str| ArgKind::Hidden(name.into());
    assert_eq!(
        k.args.iter().flatten().map(|arg| (arg.offset, arg.kind.clone())).collect::<Vec<_>>(),
        [(0, ArgKind::Value), (8, hidden("global_offset_x")), (16, hidden("multigrid_sync_arg"))]
    );
}

#[test]
fn mesa_describes_shaders_by_registers_and_kernels_by_a_header() {
    let program = program(samples::MESA);
    let pixel = entry(&program, "pixel");
    assert_eq!((pixel.stage, pixel.abi, pixel.vgpr_count), (Stage::Pixel, Abi::Mesa, Some(8)));
    assert_eq!((pixel.pixel_input_enable, pixel.pixel_input_address), (0x2, 0x302));
    assert_eq!((pixel.scratch_size, pixel.scratch_enabled, pixel.mode), (32, true, 0x1f0));
    assert!(matches!(function(&program, "callee").kind, FunctionKind::Callable));

    let kernel = entry(&program, "kernel");
    assert_eq!(kernel.user_sgprs, [UserSgpr::KernargSegmentPtr, UserSgpr::GridWorkGroupCount(1)]);
    assert_eq!(
        (kernel.abi, kernel.user_sgpr_count, kernel.mode, kernel.work_item_ids),
        (Abi::Hsa, 3, 0x2c0, 2)
    );
    assert_eq!((kernel.scratch_size, kernel.kernarg_size, kernel.vgpr_count), (8, Some(16), Some(12)));
    assert_eq!(program.insts[function(&program, "kernel").insts.start].address, Program::BASE + 512);
}

#[test]
fn the_loader_supplies_lds_symbols_and_the_scratch_descriptor() {
    let program = program(samples::MESA);
    let literals = [0, 1, 2].map(|index| program.insts[index].operand(Role::Src0).unwrap().value);
    assert_eq!(literals, [Program::SCRATCH_DESCRIPTOR[1].into(), 104, 128].map(Value::Const));
    assert_eq!(entry(&program, "kernel").lds_size, 128);
    assert!(program.externals.is_empty());
}

#[test]
fn pal_shaders_of_one_stage_share_what_the_comments_do_not_settle() {
    let program = program(samples::PAL);
    let [first, vertex, last] = ["first_pixel", "vertex", "last_pixel"].map(|name| entry(&program, name));
    assert_eq!([first.stage, vertex.stage, last.stage], [Stage::Pixel, Stage::Vertex, Stage::Pixel]);
    assert_eq!((first.mode, first.scratch_size, first.scratch_enabled), (0x1c0, 0, false));
    assert_eq!(first.guessed, Guessed { stage: true, pixel_inputs: true, resources: false, mode: false });
    assert_eq!(
        (last.mode, last.scratch_size, last.pixel_input_enable, last.pixel_input_address),
        (0x1f0, 16, 5, 7)
    );
    assert_eq!(last.guessed, Guessed { stage: false, pixel_inputs: true, resources: true, mode: true });
    assert_eq!((vertex.abi, vertex.mode, vertex.user_sgpr_count), (Abi::Pal, 0xc0, 4));
    assert_eq!(vertex.guessed, Guessed::default());
    assert!(matches!(function(&program, "callee").kind, FunctionKind::Callable));
}

#[test]
fn pal_metadata_can_be_pairs_or_named_fields() {
    let pairs = program("s_endpgm\n.amd_amdgpu_pal_metadata 0x2c0a,0x2f0000,0xa1b3,2,0xa1b4,2,0x10000049,12");
    let shader = entry(&pairs, "main");
    assert_eq!((shader.stage, shader.pixel_input_enable, shader.scratch_size), (Stage::Pixel, 2, 12));

    let named = program(
        "c: s_endpgm
         p: s_endpgm
         .amdgpu_pal_metadata
         amdpal.pipelines:
           - .compute_registers: { .tgid_y_en: true, .tidig_comp_cnt: 0x1 }
             .graphics_registers:
               .spi_ps_input_addr: { .persp_center_ena: true, .front_face_ena: true }
               .spi_ps_input_ena: { .persp_center_ena: true, .front_face_ena: false }
             .hardware_stages:
               .cs: { .entry_point: c, .float_mode: 0xc0, .user_sgprs: 3, .threadgroup_dimensions: [ 2, 4, 1 ] }
               .ps: { .entry_point: p }
         .end_amdgpu_pal_metadata",
    );
    let (compute, pixel) = (entry(&named, "c"), entry(&named, "p"));
    assert_eq!((compute.work_group_ids, compute.work_item_ids), ([false, true, false], 2));
    assert_eq!(
        (compute.mode, compute.user_sgpr_count, compute.required_group_size),
        (0x1c0, 3, Some([2, 4, 1]))
    );
    assert_eq!((pixel.pixel_input_enable, pixel.pixel_input_address), (0x2, 0x1002));
}

#[test]
fn an_invalid_function_can_be_left_out() {
    let source = ".globl a, b, c\na: s_endpgm\nb: s_nop 0\nv_nonsense v0\ns_endpgm\nc: s_trap 2";
    assert_eq!(assemble(source, None).unwrap_err()[0].line, 4);
    let (program, invalid) = assemble_valid_functions(source, None).unwrap();
    assert_eq!((invalid.len(), &*invalid[0].name, invalid[0].errors[0].line), (1, "b", 4));
    assert_eq!((program.functions.len(), program.insts.len()), (2, 2));
    assert_eq!([mnemonics(&program, "a"), mnemonics(&program, "c")], [["s_endpgm"], ["s_trap"]]);
    assert!(assemble_valid_functions("v_nonsense v0", None).is_err());
}
