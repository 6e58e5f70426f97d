import { hash } from "node:crypto";
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";

/** Continues prompts with llama.cpp. The kept prefixes and the guesses change only the speed. */

const WINDOW = 6144;
const SLOTS = 10;
/** A guess follows the last time that these many tokens came in a row. */
const MATCHED = 3;
const GUESSED = 3;
const REMEMBERED = 4000;

export async function decoder(library, cache, modelPath, { threads, sampling }) {
  const llama = await library.getLlama({ gpu: false, build: "never", skipDownload: true, maxThreads: threads });
  const model = await llama.loadModel({ modelPath });
  const context = await model.createContext({ contextSize: WINDOW, sequences: SLOTS, threads, flashAttention: true });
  const written = [];
  const slots = Array.from({ length: SLOTS }, () => ({
    sequence: context.getSequence({ tokenPredictor: copier(library.TokenPredictor, written) }),
  }));
  let seed = 0;

  /** Prompts with one `head` share a slot. A new head starts from its file, or from the slot that has most of it. */
  async function sequenceFor(head, tokens) {
    const known = slots.findIndex((slot) => slot.head === head);
    const [slot] = slots.splice(Math.max(0, known), 1);
    const { sequence } = slot;
    const file = join(cache, `head-${hash("sha256", modelPath + head)}`);
    const shared = (one) => one.sequence.compareContextTokens(tokens).firstDifferentIndex;
    const nearest = slots.reduce((best, other) => (shared(other) > shared(best) ? other : best), slot);
    slots.push(Object.assign(slot, { head }));
    if (known >= 0) return sequence;
    const saved = existsSync(file);
    if (!saved && nearest !== slot) await nearest.sequence.saveStateToFile(`${file}.part`);
    if (saved || nearest !== slot)
      await sequence.loadStateFromFile(saved ? file : `${file}.part`, { acceptRisk: true });
    if (saved) return sequence;
    await sequence.adaptStateToTokens(tokens.slice(0, -1), false);
    await sequence.evaluateWithoutGeneratingNewTokens(tokens.slice(sequence.nextTokenIndex, -1));
    await sequence.saveStateToFile(`${file}.part`);
    renameSync(`${file}.part`, file);
    return sequence;
  }

  return {
    template: model.fileInfo.metadata.tokenizer.chat_template,
    count: (text) => model.tokenize(text, true).length,

    /** Writes until the turn ends, the text `isWhole`, or `most` tokens are written. `rule` is a grammar for it. */
    async extend(prompt, { head, isWhole, most, rule }) {
      const tokens = model.tokenize(prompt, true);
      if (tokens.length + most > WINDOW) throw new Error(`the prompt does not fit the window of ${WINDOW} tokens`);
      const sequence = await sequenceFor(head, tokens);
      await sequence.adaptStateToTokens(tokens.slice(0, -1), false);
      const grammar = rule && (await llama.createGrammar({ grammar: `root ::= ${rule}` }));
      const grammarEvaluationState = grammar && new library.LlamaGrammarEvaluationState({ model, grammar });
      const options = { ...sampling, seed: ++seed, grammarEvaluationState };
      const made = [];
      sequence.tokenPredictor.on = !rule;
      let text = "";
      for await (const token of sequence.evaluate(tokens.slice(sequence.nextTokenIndex), options)) {
        made.push(token);
        text = model.detokenize(made);
        if (made.length >= most || isWhole(text)) break;
      }
      if (!rule) written.push(...tokens.slice(-MATCHED), ...made);
      written.splice(0, written.length - REMEMBERED);
      return { text, cut: made.length >= most };
    },
  };
}

/** Speculative decoding: text is likely to go on as it did before, in this prompt or in an earlier reply. */
function copier(TokenPredictor, written) {
  return new (class extends TokenPredictor {
    reset({ stateTokens }) {
      this.tokens = [...stateTokens];
    }
    pushTokens(tokens) {
      this.tokens.push(...tokens);
    }
    predictTokens() {
      const last = this.tokens.slice(-MATCHED);
      for (const source of this.on ? [this.tokens, written] : []) {
        for (let end = source.length - 1; end >= MATCHED; end--)
          if (last.every((token, i) => source[end - MATCHED + i] === token)) return source.slice(end, end + GUESSED);
      }
      return [];
    }
  })();
}
