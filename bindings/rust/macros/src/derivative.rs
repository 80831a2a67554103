//! The derivative: a function that asks cotan to differentiate a *root*, a closure round the user's.
//!
//! The root takes first the pointers that have shadows, and then the constants. A value that carries
//! derivatives goes by address, and so does any result but a float, so cotan need not know how rustc
//! packs them into registers. `src/front/llvm/spelling_rust.c` reads the request.

use crate::request::{Activity, Mode, Request};
use crate::shape::{is_float, target, walk};
use crate::signature::{Function, Parameter, Passing};
use crate::tokens::{code, list, mentions, ungrouped};
use proc_macro::TokenStream;

/// One argument of the root.
struct Slot {
    name: TokenStream,
    value: TokenStream,
    /// One for each lane, or none for a constant.
    shadows: Vec<TokenStream>,
    is_unneeded: bool,
}

struct Builder<'a> {
    request: &'a Request,
    parameters: Vec<TokenStream>,
    set_up: TokenStream,
    slots: Vec<Slot>,
    /// Of the user's function, in the root.
    arguments: Vec<TokenStream>,
    /// What the derivative returns, as pairs of a type and an expression.
    results: Vec<(TokenStream, TokenStream)>,
}

fn local(stem: &str, position: usize) -> TokenStream {
    code(&format!("cotan_{stem}_{position}"), &[])
}

fn address(place: &TokenStream) -> TokenStream {
    code("&raw mut $0", &[place])
}

impl Builder<'_> {
    fn lanes(&self, stem: &str) -> Vec<TokenStream> {
        (0..self.request.width).map(|lane| local(stem, lane)).collect()
    }

    fn statement(&mut self, template: &str, parts: &[&TokenStream]) {
        self.set_up.extend(code(template, parts));
    }

    /// One value, or an array of them.
    fn gather(ty: &TokenStream, values: &[TokenStream]) -> (TokenStream, TokenStream) {
        match values {
            [value] => (ty.clone(), value.clone()),
            _ => (code(&format!("[$0; {}]", values.len()), &[ty]), code("[$0]", &[&list(values)])),
        }
    }

    fn fit_shadows(&mut self, parameter: &Parameter, slot: &Slot) {
        let sides = match parameter.passing {
            Passing::Pointer => return,
            Passing::Value => "$0, $1, true",
            Passing::Shared => "&raw const *$0, &raw const *$1, false",
            Passing::Mutable => "&raw mut *$0, &raw mut *$1, true",
        };
        let ty = ungrouped(&parameter.ty.clone().into_iter().collect::<Vec<_>>());
        let steps = walk(target(&ty).unwrap_or(&ty));
        let template = format!(
            "let cotan_pair = __cotan::shadows::pair({sides}, ::core::stringify!($2)); let _ = $3;"
        );
        for shadow in &slot.shadows {
            self.statement(&template, &[&slot.value, shadow, &parameter.name, &steps]);
        }
    }

    /// Moves a value to a local that the root reads, and gives its address.
    fn lend(&mut self, value: &TokenStream, home: &TokenStream) -> TokenStream {
        self.statement("let mut $0 = ::core::mem::ManuallyDrop::new($1);", &[home, value]);
        code("&raw mut *$0", &[home])
    }

    fn add_parameter(&mut self, position: usize, parameter: &Parameter, activity: Activity) {
        let name = local("slot", position);
        let mut slot =
            Slot { name, value: parameter.name.clone(), shadows: Vec::new(), is_unneeded: false };
        let lanes = self.lanes(&format!("shadow_{position}"));
        self.parameters.push(code("$0: $1", &[&parameter.name, &parameter.ty]));
        match activity {
            Activity::Const | Activity::ActiveOnly => {}
            Activity::Active => {
                for lane in &lanes {
                    let start = "let mut $0 = __cotan::zero_like(&$1, ::core::stringify!($1));";
                    self.statement(start, &[lane, &parameter.name]);
                }
                slot.shadows = lanes.iter().map(address).collect();
                self.results.push(Self::gather(&parameter.ty, &lanes));
            }
            Activity::Shadowed | Activity::ShadowedOnly => {
                slot.is_unneeded =
                    activity == Activity::ShadowedOnly && parameter.passing != Passing::Value;
                slot.shadows = lanes.iter().map(|lane| self.add_shadow(parameter, lane)).collect();
            }
        }
        if parameter.passing == Passing::Value && !slot.shadows.is_empty() {
            slot.value = self.lend(&parameter.name, &local("value", position));
            self.arguments.push(code("::core::ptr::read($0 as *mut _)", &[&slot.name]));
        } else {
            self.arguments.push(slot.name.clone());
        }
        if matches!(activity, Activity::Shadowed | Activity::ShadowedOnly) {
            self.fit_shadows(parameter, &slot);
        }
        self.slots.push(slot);
    }

    fn add_shadow(&mut self, parameter: &Parameter, lane: &TokenStream) -> TokenStream {
        let is_reverse = self.request.mode == Mode::Reverse;
        let ty = if is_reverse { &parameter.mutable_ty } else { &parameter.ty };
        self.parameters.push(code("$0: $1", &[lane, ty]));
        if parameter.passing == Passing::Value {
            return self.lend(lane, lane);
        }
        lane.clone()
    }

    /// Gives the tangents, as expressions.
    fn add_result_in_memory(&mut self, ty: &TokenStream) -> Vec<TokenStream> {
        let is_active = self.request.result != Activity::Const;
        let lanes = if is_active { self.lanes("result") } else { Vec::new() };
        let start = match self.request.mode {
            Mode::Forward => "let mut $0: $1 = __cotan::zero();",
            Mode::Reverse => {
                "let _: $1 = __cotan::zero(); let mut $0 = ::core::ptr::read(&cotan_seed);"
            }
        };
        self.statement("let mut cotan_result = ::core::mem::MaybeUninit::<$0>::uninit();", &[ty]);
        for lane in &lanes {
            self.statement(start, &[lane, ty]);
        }
        self.slots.push(Slot {
            name: code("cotan_out", &[]),
            value: code("cotan_result.as_mut_ptr()", &[]),
            shadows: lanes.iter().map(address).collect(),
            is_unneeded: matches!(
                self.request.result,
                Activity::ActiveOnly | Activity::ShadowedOnly
            ),
        });
        lanes
    }

    /// Gives the row of the request.
    fn add_result(&mut self, ty: &TokenStream) -> &'static str {
        let (activity, width) = (self.request.result, self.request.width);
        let has_seed = matches!(activity, Activity::Active | Activity::ActiveOnly);
        let (mut value, mut row) = (code("cotan_value", &[]), "&raw const cotan_seed");
        let mut tangents: Vec<_> =
            (0..width).map(|i| code(&format!("cotan_row[{i}]"), &[])).collect();
        if has_seed {
            self.parameters.push(code("cotan_seed: $0", &[ty]));
        }
        if !is_float(ty) {
            tangents = self.add_result_in_memory(ty);
            (value, row) = (code("cotan_result.assume_init()", &[]), "0");
        } else if activity == Activity::Const {
            row = "0";
        } else if !has_seed {
            self.statement(&format!("let mut cotan_row: [$0; {width}] = [0.0; {width}];"), &[ty]);
            row = "&raw mut cotan_row";
        }
        match activity {
            Activity::ActiveOnly => {}
            Activity::Const | Activity::Active => self.results.insert(0, (ty.clone(), value)),
            Activity::ShadowedOnly => self.results.push(Self::gather(ty, &tangents)),
            Activity::Shadowed if width == 1 => {
                self.results.extend([(ty.clone(), value), (ty.clone(), tangents.remove(0))]);
            }
            Activity::Shadowed => {
                tangents.insert(0, value);
                self.results.push(Self::gather(ty, &tangents));
            }
        }
        row
    }

    /// The statements that make the request, of which the last sets `cotan_value`.
    fn ask(&mut self, body: &TokenStream, row: &str) -> TokenStream {
        self.slots.sort_by_key(|slot| (slot.shadows.is_empty(), !slot.is_unneeded));
        let shadowed = &self.slots[..self.slots.partition_point(|slot| !slot.shadows.is_empty())];
        let unneeded = shadowed.iter().filter(|slot| slot.is_unneeded).count();
        let marker = if self.request.mode == Mode::Forward { "forward" } else { "reverse" };
        let (all, width) = ("_,".repeat(self.slots.len()), self.request.width);
        let mut statements = code(
            &format!(
                "let cotan_root: fn({all}) -> _ = |$0| $1;
                 let cotan_request = __cotan::{marker}(
                     cotan_root as *const (), {width}, {row} as *mut (), {unneeded});"
            ),
            &[&list(self.slots.iter().map(|slot| &slot.name)), body],
        );
        for lane in 0..width {
            let template = format!(
                "let cotan_lane: fn({}) =
                     ::core::mem::transmute(__cotan::shadows(cotan_request, {lane}));
                 cotan_lane($0);",
                "_,".repeat(shadowed.len())
            );
            statements.extend(code(&template, &[&list(shadowed.iter().map(|s| &s.shadows[lane]))]));
        }
        // The first value only gives the pointer the root's type.
        let call = "let mut cotan_call = cotan_root;
                    cotan_call = ::core::mem::transmute(cotan_request);
                    let cotan_value = cotan_call($0);";
        statements.extend(code(call, &[&list(self.slots.iter().map(|slot| &slot.value))]));
        statements
    }

    /// The type and the value that the derivative returns.
    fn returned(&self) -> (TokenStream, TokenStream) {
        if let [only] = &self.results[..] {
            return only.clone();
        }
        let types = list(self.results.iter().map(|result| &result.0));
        let values = list(self.results.iter().map(|result| &result.1));
        (code("($0)", &[&types]), code("($0)", &[&values]))
    }
}

/// An item to declare, and the path that names the user's function.
///
/// Nothing tells a macro whether its function is in an `impl`, where the bare name would miss it or
/// mean another. Unless it speaks of `Self`, or has a static that must stay one, it is copied.
fn callee(function: &Function) -> (TokenStream, TokenStream) {
    let has = |word| mentions(&function.definition, word);
    let in_signature = |ty: &TokenStream| mentions(ty, "Self");
    let is_associated = function.parameters.iter().any(|p| in_signature(&p.ty))
        || function.result.as_ref().is_some_and(in_signature)
        || (has("Self") && !has("impl"));
    if is_associated {
        return (TokenStream::new(), code("Self::$0", &[&function.name]));
    }
    if has("static") {
        return (TokenStream::new(), function.name.clone());
    }
    let parts = [&function.attributes, &function.definition];
    (code("$0 unsafe fn cotan_function $1", &parts), code("cotan_function", &[]))
}

pub fn generate(function: &Function, request: &Request) -> TokenStream {
    let mut b = Builder {
        request,
        parameters: Vec::new(),
        set_up: TokenStream::new(),
        slots: Vec::new(),
        arguments: Vec::new(),
        results: Vec::new(),
    };
    for (position, parameter) in function.parameters.iter().enumerate() {
        b.add_parameter(position, parameter, request.arguments[position]);
    }
    let row = function.result.as_ref().map_or("0", |ty| b.add_result(ty));
    let (item, path) = callee(function);
    let mut body = code("$0::<$1>($2)", &[&path, &function.generic_arguments, &list(&b.arguments)]);
    if function.result.as_ref().is_some_and(|ty| !is_float(ty)) {
        body = code("::core::ptr::write(cotan_out as *mut _, $0)", &[&body]);
    }
    let statements = b.ask(&body, row);
    let (ty, value) = b.returned();
    let is_unsafe = function.is_unsafe || request.arguments.contains(&Activity::ShadowedOnly);
    let template = format!(
        "#[doc = ::core::concat!(\"A derivative of `\", ::core::stringify!($0), \"`.\")]
         #[allow(warnings, clippy::all, clippy::pedantic, clippy::nursery)]
         $1 $2 {} fn $3 $4($5) -> $6 $7 {{
             $8
             unsafe {{
                 use ::cotan::__private as __cotan;
                 use __cotan::shadows::{{
                     FitClone as _, FitContainer as _, FitSized as _, FitUnsized as _}};
                 $9 $10 $11
             }}
         }}",
        if is_unsafe { "unsafe" } else { "" }
    );
    let f = function;
    let signature = [&f.name, &f.attributes, &f.visibility, &request.name, &f.generics];
    let rest = [&list(&b.parameters), &ty, &f.bounds, &item, &b.set_up, &statements, &value];
    code(&template, &[&signature[..], &rest[..]].concat())
}
