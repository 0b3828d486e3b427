//! Chooses the handler for a memory operation.

use super::transfer::{self, AnyForm, Form, ScalarLoad, Update, WithGarbage};
use super::window::Element;
use super::{Access, Action, Addressing, runs};
use crate::op::{self, Handler, Host};

macro_rules! forms {
    ($($addressing:ident)*) => {$(
        struct $addressing;

        impl Form for $addressing {
            const ADDRESSING: Option<Addressing> = Some(Addressing::$addressing);
        }
    )*};
}

forms!(Wide Based Flat Private Lds AlignedLds Buffer WideBuffer);

pub fn handler(access: Access) -> fn(Host) -> Handler {
    match (access.action, access.bytes) {
        (Action::Load, 4) if access.is_scalar() => |_| op::baseline::<ScalarLoad<1>>,
        (Action::Load, 8) if access.is_scalar() => |_| op::baseline::<ScalarLoad<2>>,
        (Action::Load, 16) if access.is_scalar() => |_| op::baseline::<ScalarLoad<4>>,
        (Action::Load, 32) if access.is_scalar() => |_| op::baseline::<ScalarLoad<8>>,
        (Action::Load, 64) if access.is_scalar() => |_| op::baseline::<ScalarLoad<16>>,
        _ if access.is_scalar() => |_| op::general::<WithGarbage>,
        (Action::Atomic(_), 4) => Host::handler::<Update<1>>,
        (Action::Atomic(_), _) => Host::handler::<Update<2>>,
        (_, 1) => sized::<u8, 1>(access),
        (_, 2) => sized::<u16, 1>(access),
        (_, 4) => dword(access),
        (_, 8) => sized::<u32, 2>(access),
        (_, 12) => any::<u32, 3>(access.action),
        _ => sized::<u32, 4>(access),
    }
}

/// Single dwords are the commonest by far, and have the least data to spread the cost of a choice over.
fn dword(Access { addressing, action, .. }: Access) -> fn(Host) -> Handler {
    match addressing {
        Addressing::Wide => run_or::<u32, 1, Wide, Wide>(action),
        Addressing::Lds => run_or::<u32, 1, Lds, Lds>(action),
        Addressing::Based => run_or::<u32, 1, Based, AnyForm>(action),
        Addressing::Flat => run_or::<u32, 1, Flat, AnyForm>(action),
        Addressing::Private => run_or::<u32, 1, Private, AnyForm>(action),
        Addressing::AlignedLds => run_or::<u32, 1, AlignedLds, AnyForm>(action),
        Addressing::Buffer => run_or::<u32, 1, Buffer, AnyForm>(action),
        Addressing::WideBuffer => run_or::<u32, 1, WideBuffer, AnyForm>(action),
        _ => any::<u32, 1>(action),
    }
}

fn sized<T: Element, const N: usize>(Access { addressing, action, .. }: Access) -> fn(Host) -> Handler {
    match addressing {
        Addressing::Wide => run_or::<T, N, Wide, AnyForm>(action),
        Addressing::Based => run_or::<T, N, Based, AnyForm>(action),
        Addressing::Lds => run_or::<T, N, Lds, AnyForm>(action),
        _ => any::<T, N>(action),
    }
}

fn run_or<T: Element, const N: usize, F: Form, Otherwise: Form>(action: Action) -> fn(Host) -> Handler {
    match action {
        Action::Load => Host::handler::<runs::Load<T, N, F, Otherwise>>,
        _ => Host::handler::<runs::Store<T, N, F, Otherwise>>,
    }
}

fn any<T: Element, const N: usize>(action: Action) -> fn(Host) -> Handler {
    match action {
        Action::Load => Host::handler::<transfer::Load<T, N, AnyForm>>,
        _ => Host::handler::<transfer::Store<T, N, AnyForm>>,
    }
}
