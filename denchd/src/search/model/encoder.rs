//! Runs all-MiniLM-L6-v2 on the CPU.

use std::collections::HashMap;
use std::sync::Arc;

use rten::{ModelOptions, RunOptions, ThreadPool, Value, op_registry};
use rten_text::models::{Model as _, WordPiece};
use serde::Deserialize;

use super::Failure;
use crate::search::meaning::{DIMENSIONS, Meaning, Vector, Views};

/// Time grows with length, and a query or a summary has made its point by then.
const MAX_TOKENS: usize = 64;
/// BERT's `[CLS]` and `[SEP]`.
const START: i32 = 101;
const END: i32 = 102;

#[derive(Deserialize)]
struct TokenizerFile {
    model: Vocabulary,
}

#[derive(Deserialize)]
struct Vocabulary {
    vocab: HashMap<String, u32>,
}

pub struct Encoder {
    network: rten::Model,
    vocabulary: WordPiece,
    /// One thread each, so that a query never queues behind the catalog, which never takes every core.
    for_queries: Arc<ThreadPool>,
    for_tools: Arc<ThreadPool>,
}

impl Encoder {
    /// Part of every stored vector's key. Change it with the model, or with how [`Self::tool`] uses it.
    pub const RECIPE: &str = "MiniLM, two views";

    pub fn load(network: Vec<u8>, tokenizer: &[u8]) -> Result<Self, Failure> {
        // Naming the operators lets the linker leave out the rest.
        let operators = op_registry!(
            Add,
            Cast,
            Concat,
            DequantizeLinear,
            Div,
            DynamicQuantizeLinear,
            Erf,
            Gather,
            MatMul,
            MatMulInteger,
            Mul,
            Pow,
            ReduceMean,
            Reshape,
            Shape,
            Slice,
            Softmax,
            Sqrt,
            Sub,
            Transpose,
            Unsqueeze
        );
        // Packing the weights costs 10 MiB and makes a query four times as quick.
        let network = ModelOptions::with_ops(operators).prepack_weights(true).load(network)?;
        // Not the whole `Tokenizer`, which cannot be shared between threads.
        let vocabulary = serde_json::from_slice::<TokenizerFile>(tokenizer)?.model.vocab;
        let for_tools = one_thread();
        // Elsewhere, this would slow the whole process and not the one thread.
        #[cfg(target_os = "linux")]
        for_tools.run(|| rustix::process::nice(10))?;
        Ok(Self {
            network,
            vocabulary: WordPiece::from_vocab(vocabulary, Default::default()),
            for_queries: one_thread(),
            for_tools,
        })
    }

    pub fn query<'a>(&self, words: &str, tools: &'a [Vector]) -> Result<Meaning<'a>, Failure> {
        let tokens = self.tokenize(words)?;
        // A word that the model knows is one token, and gibberish breaks into many.
        let understood = 2 * (tokens.len() - 2) <= 3 * words.split(' ').count();
        Ok(Meaning { query: Vector::quantize(self.embed(tokens, &self.for_queries)?), understood, tools })
    }

    pub fn knows(&self, word: &str) -> bool {
        self.vocabulary.get_token_id(word).is_some()
    }

    pub fn tool(&self, views: &Views) -> Result<Vector, Failure> {
        let slug = self.embed(self.tokenize(&views.slug)?, &self.for_tools)?;
        let described = self.embed(self.tokenize(&views.slug_and_summary)?, &self.for_tools)?;
        Ok(Vector::quantize(std::array::from_fn(|at| 0.55 * slug[at] + 0.45 * described[at])))
    }

    /// Takes lower-case words, which is all that the model's own normaliser would leave.
    fn tokenize(&self, words: &str) -> Result<Vec<i32>, Failure> {
        let mut tokens = vec![START];
        for word in words.split(' ') {
            self.vocabulary.encode_with_offsets(word, &mut |_, token| tokens.push(token as i32))?;
        }
        tokens.truncate(MAX_TOKENS - 1);
        tokens.push(END);
        Ok(tokens)
    }

    /// One text at a time: the network quantises its input as a whole, so in a batch a vector would depend on
    /// its neighbours.
    fn embed(&self, tokens: Vec<i32>, thread: &Arc<ThreadPool>) -> Result<[f32; DIMENSIONS], Failure> {
        let length = tokens.len();
        let mut inputs = Vec::new();
        for (name, values) in
            [("input_ids", tokens), ("attention_mask", vec![1; length]), ("token_type_ids", vec![0; length])]
        {
            inputs.push((self.network.node_id(name)?, Value::from_shape([1, length], values)?.into()));
        }
        let options = RunOptions::default().with_thread_pool(Some(thread.clone()));
        let [states] =
            self.network.run_n(inputs, [self.network.node_id("last_hidden_state")?], Some(options))?;
        let (_, states) = states.into_shape_vec::<f32, 3>()?;

        let sum: [f32; DIMENSIONS] =
            std::array::from_fn(|at| states.iter().skip(at).step_by(DIMENSIONS).sum());
        let length = sum.iter().map(|component| component * component).sum::<f32>().sqrt();
        Ok(sum.map(|component| component / length))
    }
}

fn one_thread() -> Arc<ThreadPool> {
    Arc::new(ThreadPool::with_num_threads(1))
}
