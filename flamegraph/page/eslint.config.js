import js from '@eslint/js';

export default [
  js.configs.recommended,
  {
    rules: {
      'no-undef': 'off', // tsc checks this, and knows the browser's names.
      complexity: ['error', 20],
      eqeqeq: 'error',
      'max-len': ['error', 100],
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      // Names come from profiled programs, and must stay text.
      'no-eval': 'error',
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({ property })),
      ],
    },
  },
];
