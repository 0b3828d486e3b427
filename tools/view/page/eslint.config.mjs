import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    rules: {
      curly: "error",
      eqeqeq: "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Source text stays text.",
        })),
      ],
    },
  },
  { files: ["*.js"], languageOptions: { globals: globals.browser } },
  { files: ["*.mjs"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
