//! The attributes of the `cotan` crate. Each leaves its function as it is, and adds the derivative.

mod derivative;
mod request;
mod shape;
mod signature;
mod tokens;

use proc_macro::TokenStream;
use request::{Mode, Request};
use signature::Function;
use tokens::{code, Error};

/// `#[autodiff_reverse(name, width?, activities...)]` adds the reverse-mode derivative `name`.
///
/// Each argument, and the result if there is one, has an activity:
///
/// - `Const` carries no derivative.
/// - `Active` is a number. An argument's adjoint is returned, and a result takes a seed.
/// - `ActiveOnly` is a result that takes a seed, and is not returned.
/// - `Duplicated` is a reference or a pointer. A mutable shadow follows it, and is added to.
/// - `DuplicatedOnly` is the same, for an output whose value is not needed.
#[proc_macro_attribute]
pub fn autodiff_reverse(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(Mode::Reverse, arguments, &item)
}

/// `#[autodiff_forward(name, width?, activities...)]` adds the forward-mode derivative `name`.
///
/// Each argument, and the result if there is one, has an activity:
///
/// - `Const` carries no derivative.
/// - `Dual` is followed by its tangent.
/// - `DualOnly` is the same, for an output or a result whose value is not needed.
#[proc_macro_attribute]
pub fn autodiff_forward(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(Mode::Forward, arguments, &item)
}

fn expand(mode: Mode, arguments: TokenStream, item: &TokenStream) -> TokenStream {
    let derive = || -> Result<TokenStream, Error> {
        let function = Function::parse(item.clone())?;
        let request = Request::parse(mode, arguments, &function)?;
        Ok(derivative::generate(&function, &request))
    };
    let added = derive().unwrap_or_else(Error::into_tokens);
    code("#[allow(dead_code)] $0 $1", &[item, &added])
}
