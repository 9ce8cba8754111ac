<qgis version="3.40.0" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="paletted" opacity="1" band="1" alphaBand="2">
      <colorPalette>
        <paletteEntry value="1" color="#df9100" alpha="255" label="1 · low K, low Th · 25%" />
        <paletteEntry value="2" color="#2775c1" alpha="255" label="2 · low Res · 23%" />
        <paletteEntry value="3" color="#1fae7e" alpha="255" label="3 · high Th, high K · 27%" />
        <paletteEntry value="4" color="#c074a7" alpha="255" label="4 · high Res, high K · 24%" />
      </colorPalette>
    </rasterrenderer>
  </pipe>
</qgis>
