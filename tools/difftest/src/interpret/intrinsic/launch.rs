//! Intrinsics that ask about the launch and the wave's place in it.

use codegen::ir::CallingConv;
use simulator::map;

use super::Handled;
use crate::interpret::Stop;
use crate::interpret::step::Cx;
use crate::interpret::value::{Doubt, LANES, Scalar};

impl Cx<'_, '_> {
    pub(super) fn launch_value(&mut self, name: &str) -> Handled {
        let (inputs, wave, group) = (self.world.inputs, self.lanes.wave as u32, self.world.group);
        let axis = ["x", "y", "z"].iter().position(|axis| name.ends_with(axis)).unwrap_or(0);
        let value = match name {
            "workitem.id.x" | "workitem.id.y" | "workitem.id.z" => {
                let id = |_, lane| u64::from(inputs.grid.item_id(wave, lane)[axis]).into();
                return Some(self.check_is_passed(name).and_then(|()| self.fill(id)));
            }
            "workgroup.id.x" | "workgroup.id.y" | "workgroup.id.z" => {
                inputs.grid.group_id(group)[axis].into()
            }
            "dispatch.ptr" => map::DISPATCH_PACKET,
            "queue.ptr" => map::QUEUE,
            "implicitarg.ptr" => inputs.hidden_arguments,
            "kernarg.segment.ptr" if self.code.function.calling_conv == CallingConv::Kernel => {
                inputs.kernel_arguments
            }
            "wavefrontsize" => return Some(self.fill(|_, _| (LANES as u64).into())),
            "is.shared" | "is.private" => return Some(self.test_aperture(name == "is.shared")),
            "dispatch.id"
            | "groupstaticsize"
            | "s.getpc"
            | "s.getreg"
            | "s.memtime"
            | "s.memrealtime"
            | "lds.kernel.id"
            | "reloc.constant"
            | "kernarg.segment.ptr"
            | "implicit.buffer.ptr" => return Some(self.leave_open()),
            _ => return None,
        };
        Some(self.check_is_passed(name).and_then(|()| self.fill(|_, _| value.into())))
    }

    /// Only kernels get these values, and pass them on unless an attribute says that they are not used.
    fn check_is_passed(&self, name: &str) -> Result<(), Stop> {
        let first = &self.world.module.functions[self.world.inputs.function];
        let is_graphics = |convention: CallingConv| convention.is_shader() || convention == CallingConv::Gfx;
        if is_graphics(first.calling_conv) || is_graphics(self.code.function.calling_conv) {
            return Err(Stop::unsupported(format!("`llvm.amdgcn.{name}` in graphics code")));
        }
        if name == "implicitarg.ptr" && first.attributes.get("amdgpu-implicitarg-num-bytes") == Some("0") {
            return Err(Stop::undefined("uses hidden arguments that its attributes say are not there"));
        }
        let denies = |key: &str| {
            key.strip_prefix("amdgpu-no-").is_some_and(|rest| rest.split('-').eq(name.split('.')))
        };
        match [first, self.code.function]
            .iter()
            .flat_map(|function| &function.attributes.strings)
            .find(|(key, _)| denies(key))
        {
            Some((key, _)) => Err(Stop::undefined(format!("uses what \"{key}\" says is not used"))),
            None => Ok(()),
        }
    }

    fn test_aperture(&mut self, is_shared: bool) -> Result<(), Stop> {
        let aperture = if is_shared { map::SHARED_APERTURE } else { map::PRIVATE_APERTURE };
        self.map(|[pointer]| {
            let is_inside = Scalar::from(pointer.bits >> 32 == aperture >> 32);
            if matches!(pointer.doubt, Doubt::None | Doubt::Address) {
                is_inside
            } else {
                is_inside.left_open(1)
            }
        })
    }
}
