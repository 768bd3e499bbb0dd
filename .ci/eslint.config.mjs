import js from "@eslint/js";

// What a probe has beyond the language itself.
const names = "AbortSignal console fetch Headers Request Response setTimeout TextDecoder TextEncoder URL".split(" ");
const globals = Object.fromEntries(names.map((name) => [name, "readonly"]));

export default [js.configs.recommended, { languageOptions: { globals } }];
