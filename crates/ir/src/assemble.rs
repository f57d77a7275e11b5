//! The parts of a module, for front ends that need nothing special of them.

use std::sync::Arc;

use raddle_base::Position;

use crate::{
    AddressSpace, Builder, Callee, Effects, Entity, Function, FunctionInfo, Initializer, Inlining, Layout, Linkage,
    Module, Signature, Symbol, SymbolId, Target, Type, Value, Variable, VariableKind,
};

impl Variable {
    /// A plain variable that is defined elsewhere.
    pub fn declared(space: AddressSpace, layout: Layout) -> Self {
        let kind = VariableKind::Plain;
        Self {
            space,
            layout,
            kind,
            is_constant: false,
            externally_initialized: false,
            thread_local: false,
            initializer: None,
        }
    }
}

impl Module {
    /// An empty one for x86-64 Linux.
    pub fn for_host() -> Self {
        let data_layout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128".into();
        Self { triple: "x86_64-unknown-linux-gnu".into(), data_layout, ..Self::default() }
    }

    /// An empty one for a GPU.
    pub fn for_gpu() -> Self {
        let data_layout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64".into();
        Self { triple: "nvptx64-nvidia-cuda".into(), data_layout, ..Self::default() }
    }

    /// A private variable that starts with these bytes. With a size, zeros follow and it may be written.
    pub fn add_data(&mut self, name: &str, bytes: Vec<u8>, size: Option<u64>) -> SymbolId {
        let layout = Layout { size: size.unwrap_or(bytes.len() as u64), align: 1 };
        let (initializer, is_constant) = (Some(Initializer { bytes, ..Initializer::default() }), size.is_none());
        let variable = Variable { initializer, is_constant, ..Variable::declared(AddressSpace::GENERIC, layout) };
        self.add(Symbol::new(name.into(), Linkage::Internal, Position::NONE, Entity::Variable(variable)), None)
    }

    /// A name that no symbol has, and that starts with `stem`.
    pub fn fresh_name(&self, stem: &str) -> String {
        let mut names = (self.symbols.len()..).map(|number| format!("{stem}.{number}"));
        names.find(|name| self.find(name).is_none()).expect("numbers do not run out")
    }

    /// A function that only this module sees. Its name starts with `stem`.
    pub fn add_private(&mut self, stem: &str, body: Function, inlining: Inlining) -> SymbolId {
        let entity = Entity::Function(FunctionInfo { inlining, ..FunctionInfo::new(body.signature.clone()) });
        self.add(Symbol::new(self.fresh_name(stem), Linkage::Internal, body.origin.position, entity), Some(body))
    }

    /// A function that other modules see.
    pub fn add_function(&mut self, name: &str, position: Position, mut body: Function) -> SymbolId {
        body.compact();
        let entity = Entity::Function(FunctionInfo::new(body.signature.clone()));
        self.add(Symbol::new(name.into(), Linkage::External, position, entity), Some(body))
    }
}

impl Builder<'_> {
    /// Calls a function of the C library as one that gives an `int`. If it is variadic, so many arguments are fixed.
    pub fn call_library(
        &mut self,
        module: &mut Module,
        name: &str,
        arguments: &[Value],
        fixed: Option<usize>,
    ) -> Value {
        let types = Vec::from_iter(arguments.iter().map(|&argument| self.ty(argument)));
        let signature = |types| Arc::new(Signature { variadic_from: fixed, ..Signature::of(types, &[Type::I32]) });
        if let Some(own) = module.find(name).filter(|&id| module.symbols[id].linkage == Linkage::Internal) {
            module.symbols[own].name = module.fresh_name(name);
        }
        let symbol = module.find(name).unwrap_or_else(|| {
            let entity = Entity::Function(FunctionInfo::new(signature(&types[..fixed.unwrap_or(types.len())])));
            module.add(Symbol::new(name.into(), Linkage::External, Position::NONE, entity), None)
        });
        self.call_symbol(symbol, signature(&types), arguments)
    }

    /// Calls a function that may do anything.
    pub fn call_symbol(&mut self, symbol: SymbolId, signature: Arc<Signature>, arguments: &[Value]) -> Value {
        let callee = Callee { target: Target::Function, signature, effects: Effects::ALL, inlining: Inlining::Default };
        let pointer = self.address(Type::PTR, symbol, 0);
        self.call(&Arc::new(callee), &[arguments, &[pointer]].concat())
    }
}
