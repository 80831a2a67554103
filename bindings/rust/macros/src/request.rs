//! The arguments of an attribute: a name, perhaps a width, and the activities.

use crate::signature::{Function, Parameter, Passing};
use crate::tokens::{split_at_commas, ungrouped, Error};
use proc_macro::{Span, TokenStream, TokenTree};

const MAX_WIDTH: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Forward,
    Reverse,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    Const,
    Active,
    ActiveOnly,
    /// `Duplicated` or `Dual`.
    Shadowed,
    ShadowedOnly,
}

pub struct Request {
    pub mode: Mode,
    pub name: TokenStream,
    pub width: usize,
    pub arguments: Vec<Activity>,
    /// `Const` if the function returns nothing.
    pub result: Activity,
}

fn activity(mode: Mode, word: &TokenTree) -> Result<Activity, Error> {
    let choices = match mode {
        Mode::Forward => "forward mode has Const, Dual and DualOnly",
        Mode::Reverse => {
            "reverse mode has Const, Active, ActiveOnly, Duplicated and DuplicatedOnly"
        }
    };
    match (mode, word.to_string().as_str()) {
        (_, "Const") => Ok(Activity::Const),
        (Mode::Reverse, "Active") => Ok(Activity::Active),
        (Mode::Reverse, "ActiveOnly") => Ok(Activity::ActiveOnly),
        (Mode::Reverse, "Duplicated") | (Mode::Forward, "Dual") => Ok(Activity::Shadowed),
        (Mode::Reverse, "DuplicatedOnly") | (Mode::Forward, "DualOnly") => {
            Ok(Activity::ShadowedOnly)
        }
        (_, other) => Err(Error(word.span(), format!("`{other}` is no activity here: {choices}"))),
    }
}

fn check_reverse(parameter: &Parameter, activity: Activity) -> Result<(), Error> {
    let why = match (activity, parameter.passing == Passing::Value) {
        (Activity::Active | Activity::ActiveOnly, false) => {
            "a reference or a pointer cannot be Active; make it Duplicated"
        }
        (Activity::Shadowed | Activity::ShadowedOnly, true) => {
            "only a reference or a pointer can be Duplicated; make a number Active, and borrow others"
        }
        _ => return Ok(()),
    };
    Err(Error(parameter.span, why.to_string()))
}

fn width(word: &TokenTree) -> Result<usize, Error> {
    let width = word.to_string().parse().ok().filter(|n| (1..=MAX_WIDTH).contains(n));
    width.ok_or_else(|| Error(word.span(), format!("the width must be from 1 to {MAX_WIDTH}")))
}

impl Request {
    pub fn parse(mode: Mode, tokens: TokenStream, function: &Function) -> Result<Self, Error> {
        let refuse = |why: String| Error(Span::call_site(), why);
        let usage = || refuse("expected a name, an optional width, and activities".to_string());
        let single = |item: &Vec<TokenTree>| match &ungrouped(item)[..] {
            [word] => Ok(word.clone()),
            _ => Err(usage()),
        };
        let words: Vec<_> = split_at_commas(tokens).iter().map(single).collect::<Result<_, _>>()?;
        let (name, width, rest) = match &words[..] {
            [name @ TokenTree::Ident(_), n @ TokenTree::Literal(_), rest @ ..] => {
                (name, width(n)?, rest)
            }
            [name @ TokenTree::Ident(_), rest @ ..] => (name, 1, rest),
            _ => return Err(usage()),
        };
        let mut arguments: Vec<_> =
            rest.iter().map(|w| activity(mode, w)).collect::<Result<_, _>>()?;
        let count = function.parameters.len();
        let wanted = count + usize::from(function.result.is_some());
        if arguments.len() != wanted {
            return Err(refuse(format!(
                "expected {wanted} activities, one for each argument and any result, but found {}",
                arguments.len()
            )));
        }
        let result = arguments.drain(count..).next().unwrap_or(Activity::Const);
        if mode == Mode::Reverse {
            function
                .parameters
                .iter()
                .zip(&arguments)
                .try_for_each(|(p, a)| check_reverse(p, *a))?;
            if matches!(result, Activity::Shadowed | Activity::ShadowedOnly) {
                let why = "a result cannot be Duplicated; have the function fill in an argument";
                return Err(Error(rest[count].span(), why.to_string()));
            }
        }
        Ok(Self { mode, name: name.clone().into(), width, arguments, result })
    }
}
