<PAMDataset>
  <PAMRasterBand band="1">
    <CategoryNames>
      <Category />
      <Category>1 · low K, low Th · 25%</Category>
      <Category>2 · low Res · 23%</Category>
      <Category>3 · high Th, high K · 27%</Category>
      <Category>4 · high Res, high K · 24%</Category>
    </CategoryNames>
    <GDALRasterAttributeTable tableType="thematic">
      <FieldDefn index="0">
        <Name>Value</Name>
        <Type>0</Type>
        <Usage>5</Usage>
      </FieldDefn>
      <FieldDefn index="1">
        <Name>Class</Name>
        <Type>2</Type>
        <Usage>2</Usage>
      </FieldDefn>
      <FieldDefn index="2">
        <Name>Cells</Name>
        <Type>1</Type>
        <Usage>1</Usage>
      </FieldDefn>
      <FieldDefn index="3">
        <Name>Area km2</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="4">
        <Name>Red</Name>
        <Type>0</Type>
        <Usage>6</Usage>
      </FieldDefn>
      <FieldDefn index="5">
        <Name>Green</Name>
        <Type>0</Type>
        <Usage>7</Usage>
      </FieldDefn>
      <FieldDefn index="6">
        <Name>Blue</Name>
        <Type>0</Type>
        <Usage>8</Usage>
      </FieldDefn>
      <FieldDefn index="7">
        <Name>Percent</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="8">
        <Name>Silhouette</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="9">
        <Name>Median K</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="10">
        <Name>Q1 K</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="11">
        <Name>Q3 K</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="12">
        <Name>Level K</Name>
        <Type>2</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="13">
        <Name>Median Th</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="14">
        <Name>Q1 Th</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="15">
        <Name>Q3 Th</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="16">
        <Name>Level Th</Name>
        <Type>2</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="17">
        <Name>Median Res</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="18">
        <Name>Q1 Res</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="19">
        <Name>Q3 Res</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="20">
        <Name>Level Res</Name>
        <Type>2</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <Row index="0">
        <F>1</F>
        <F>1 · low K, low Th · 25%</F>
        <F>194</F>
        <F>0.485</F>
        <F>223</F>
        <F>145</F>
        <F>0</F>
        <F>25.45932</F>
        <F>0.482992</F>
        <F>3.969545</F>
        <F>3.581268</F>
        <F>4.268972</F>
        <F>low</F>
        <F>3.902916</F>
        <F>3.632284</F>
        <F>4.222914</F>
        <F>low</F>
        <F>324.3543</F>
        <F>176.1444</F>
        <F>614.2964</F>
        <F>medium</F>
      </Row>
      <Row index="1">
        <F>2</F>
        <F>2 · low Res · 23%</F>
        <F>177</F>
        <F>0.4425</F>
        <F>39</F>
        <F>117</F>
        <F>193</F>
        <F>23.22835</F>
        <F>0.4199429</F>
        <F>5.592745</F>
        <F>5.237247</F>
        <F>5.880276</F>
        <F>medium</F>
        <F>4.577695</F>
        <F>4.323692</F>
        <F>4.880988</F>
        <F>medium</F>
        <F>0.8685133</F>
        <F>0.4237877</F>
        <F>1.645448</F>
        <F>low</F>
      </Row>
      <Row index="2">
        <F>3</F>
        <F>3 · high Th, high K · 27%</F>
        <F>206</F>
        <F>0.515</F>
        <F>31</F>
        <F>174</F>
        <F>126</F>
        <F>27.03412</F>
        <F>0.3328753</F>
        <F>6.202058</F>
        <F>5.870783</F>
        <F>6.554405</F>
        <F>high</F>
        <F>5.552781</F>
        <F>5.345091</F>
        <F>5.842108</F>
        <F>high</F>
        <F>194.8991</F>
        <F>82.5981</F>
        <F>463.9314</F>
        <F>medium</F>
      </Row>
      <Row index="3">
        <F>4</F>
        <F>4 · high Res, high K · 24%</F>
        <F>185</F>
        <F>0.4625</F>
        <F>192</F>
        <F>116</F>
        <F>167</F>
        <F>24.27822</F>
        <F>0.4035296</F>
        <F>6.089303</F>
        <F>5.745687</F>
        <F>6.3859</F>
        <F>high</F>
        <F>4.837247</F>
        <F>4.489619</F>
        <F>5.101077</F>
        <F>medium</F>
        <F>51949.45</F>
        <F>22915.12</F>
        <F>98632.16</F>
        <F>high</F>
      </Row>
    </GDALRasterAttributeTable>
  </PAMRasterBand>
</PAMDataset>
